use agent_authz::{Label, Mark};
use agent_authz_rig::Guard;
use rig_agent::prelude::*;
use rig_core::{
    completion::Document,
    message::{Image, UserContent},
};

use serde_json::json;

use crate::support::{Scene, builder, guard};

async fn label_after(guard: fn(Guard) -> Guard, prompt: Message, documents: Vec<Document>) -> Label {
    let authz = builder().build().unwrap();
    let agent = Scene::calling([]).agent(guard(Guard::new(authz.clone())));
    agent.prompt(prompt).documents(documents).await.unwrap();
    authz.label().unwrap()
}

#[tokio::test]
async fn a_prompt_is_trusted_only_on_request() {
    assert_eq!(label_after(|guard| guard, "Go.".into(), vec![]).await, Label::UNTRUSTED);
    assert_eq!(label_after(Guard::trust_prompts, "Go.".into(), vec![]).await, Label::CLEAN);
}

#[tokio::test]
async fn attachments_and_documents_are_untrusted() {
    let attached =
        Message::User { content: vec![UserContent::text("Go."), UserContent::Image(Image::default())] };
    assert!(label_after(Guard::trust_prompts, attached, vec![]).await.has(&Mark::Untrusted));

    let page = Document { id: "page".into(), text: "A page.".into(), additional_props: Default::default() };
    assert!(label_after(Guard::trust_prompts, "Go.".into(), vec![page]).await.has(&Mark::Untrusted));
}

#[tokio::test]
async fn a_secret_in_a_prompt_or_a_document_is_redacted() {
    // Built at run time, so that this file holds no key.
    let noise: String = ('a'..='z').zip(('A'..='Z').rev()).take(18).flat_map(<[char; 2]>::from).collect();
    let key = format!("gh{}_{noise}", 'p');
    let additional_props = [("source".to_owned(), key.clone())].into();
    let page = Document { id: key.clone(), text: key.clone(), additional_props };
    let scene = Scene::calling([("vault", json!({}))]);
    scene.agent(guard()).prompt(key.as_str()).document(page).await.unwrap();
    // All four, in both requests.
    assert_eq!(scene.sent().matches("[REDACTED:github-token]").count(), 8, "{}", scene.sent());
    assert!(!scene.sent().contains(&key));
}
