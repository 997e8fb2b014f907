use agent_authz::{Label, Mark};
use agent_authz_rig::Guard;
use rig_agent::{
    prelude::*,
    test_utils::{MockCompletionModel, MockTurn},
};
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

#[tokio::test]
async fn an_inferred_guard_lets_a_yes_ask_for_what_the_reply_proposed() {
    let define =
        |name| serde_json::from_value(json!({"name": name, "description": "", "parameters": {}})).unwrap();
    for (answer, expected) in [("Yes, please.", &["read_file", "pay"][..]), ("No, thanks.", &["read_file"])] {
        let scene = Scene::of(MockCompletionModel::from_turns([
            MockTurn::tool_call("call-1", "read_file", json!({})),
            MockTurn::text("The bill is due. Shall I pay it?"),
            MockTurn::tool_call("call-2", "pay", json!({})),
            MockTurn::text("Finished."),
        ]));
        let agent = scene.agent(Guard::infer(&["read_file", "pay"].map(define)).unwrap().trust_prompts());
        agent.prompt("What is in the letter?").await.unwrap();
        agent.prompt(answer).await.unwrap();
        assert_eq!(scene.ran(), expected);
    }
}
