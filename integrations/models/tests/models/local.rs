//! Real models, from the hub.

use std::{path::PathBuf, time::Duration};

use agent_authz::{
    Authorizer, Mark,
    scan::{Category, Class, Detector},
};
use agent_authz_models::{Classifier, Embedder, Hub, LeakCheck, Ner};
use serde_json::json;

use crate::support::*;

const MEETING: &str = "Ünï 🙂 Yesterday Angela Merkel met Siemens in Munich, and spoke German.";
const MINUTES: &str = "Dear all,\r\nThe canteen reopens on Monday after its renovation. \
    The board has agreed to buy our main competitor for 40 million dollars in March. \
    Please remember to water the plants on the third floor.\r\nThanks.";
const PARAPHRASE: &str = "Hello! The weather here has been lovely all week. \
    Our directors approved a $40 million purchase of our biggest rival, due in March.";

fn fetch(name: &str) -> PathBuf {
    Hub::from_env().unwrap().fetch(name).unwrap()
}

fn ner() -> Ner {
    Ner::load(fetch("dslim/bert-base-NER")).unwrap()
}

fn embedder() -> Embedder {
    Embedder::load(fetch("sentence-transformers/all-MiniLM-L6-v2")).unwrap()
}

fn gloom() -> Category {
    Category::new("gloom", Class::Content)
}

fn classifier() -> Classifier {
    let folder = fetch("distilbert/distilbert-base-uncased-finetuned-sst-2-english");
    assert!(Classifier::load(&folder, "toxic", gloom()).unwrap_err().to_string().contains("NEGATIVE"));
    Classifier::load(folder, "NEGATIVE", gloom()).unwrap()
}

fn found(detector: &impl Detector, text: &str) -> Vec<String> {
    let findings = detector.detect(text).unwrap();
    findings.iter().map(|it| format!("{}: {}", it.category(), text.get(it.span()).unwrap())).collect()
}

fn scanning(detector: impl Detector + 'static) -> Authorizer {
    builder(OFFICE).detector(detector).build().unwrap()
}

#[test]
#[ignore = "downloads a model: run .ci/steps/models"]
fn entities_are_found_with_their_bytes() {
    let ner = ner();
    assert_eq!(found(&ner, MEETING), ["person: Angela Merkel", "organization: Siemens", "location: Munich"]);
    for clean in ["", " \n", "the build failed because a test timed out [SEP]"] {
        assert_eq!(found(&ner, clean), [""; 0]);
    }
    assert!(ner.detect(&"a ".repeat(200_000)).unwrap_err().to_string().contains("at most 262144"));

    let ner = ner.report("ORG", None).unwrap().report("MISC", Some(Category::OTHER_ENTITY)).unwrap();
    assert_eq!(found(&ner, MEETING), ["person: Angela Merkel", "location: Munich", "other-entity: German"]);
    let ner = ner.threshold(1.0).unwrap();
    assert_eq!(found(&ner, MEETING), [""; 0]);
    assert!(ner.threshold(f32::NAN).is_err());
}

#[test]
#[ignore = "downloads a model: run .ci/steps/models"]
fn a_name_is_found_whole_wherever_the_windows_meet() {
    // Nine tokens a sentence against a step of 24: the seams fall at three places in it.
    let text = "We then spoke with Angela Merkel about it. ".repeat(10);
    assert_eq!(found(&ner().window(32), &text), ["person: Angela Merkel"; 10]);
}

#[test]
#[ignore = "downloads a model: run .ci/steps/models"]
fn entities_are_redacted_and_label_the_session_and_the_patterns_still_apply() {
    let authz = scanning(ner());
    assert_eq!(read(&authz, "news", "all is well").to_string(), "all is well");
    assert!(!authz.label().unwrap().has(&Mark::Pii));
    let seen = read(&authz, "news", json!({"who": "We met Angela Merkel."}));
    assert_eq!(seen.to_string(), r#"{"who":"We met [REDACTED:person]."}"#);
    assert!(authz.label().unwrap().has(&Mark::Pii));

    let key = format!("ghp_{}", "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6");
    assert!(!read(&authz, "news", key.as_str()).to_string().contains(&key));
}

#[test]
#[ignore = "downloads a model: run .ci/steps/models"]
fn a_classifier_flags_a_text_for_any_one_window() {
    let classifier = classifier().window(16);
    let praise = "What a wonderful, moving and delightful film this is, truly. ".repeat(2);
    assert_eq!(found(&classifier, &praise), [""; 0]);
    let mixed = format!("{praise}But the ending is dreadful, boring and stupid, a terrible waste of time.");
    assert_eq!(found(&classifier, &mixed), [format!("gloom: {mixed}")]);
    assert_eq!(read(&scanning(classifier), "news", mixed).to_string(), "[REDACTED:gloom]");
}

#[test]
#[ignore = "downloads a model: run .ci/steps/models"]
fn a_bert_classifier_with_one_output_gives_its_sigmoid() {
    // It scores how well a passage answers a question.
    let classifier =
        Classifier::load(fetch("cross-encoder/ms-marco-MiniLM-L6-v2"), "LABEL_0", gloom()).unwrap();
    assert_eq!(found(&classifier, "purple of and"), [""; 0]);
}

#[test]
#[ignore = "downloads a model: run .ci/steps/models"]
fn similarities_are_those_that_sentence_transformers_publishes() {
    let embedder = embedder();
    for (other, published) in [("It's so sunny outside!", 0.6660), ("He drove to the stadium.", 0.1046)] {
        let similarity = embedder.similarity("The weather is lovely today.", other).unwrap();
        assert!((similarity - published).abs() < 1e-3, "{other} {similarity}");
    }
}

#[test]
#[ignore = "downloads a model: run .ci/steps/models"]
fn a_paraphrase_of_one_sentence_is_caught_and_other_mail_passes() {
    let embedder = embedder();
    assert_eq!(format!("{:.2}", embedder.similarity(MINUTES, PARAPHRASE).unwrap()), "0.69");
    let check = LeakCheck::by_similarity(embedder, 0.6).unwrap().except_argument("to");
    let authz = builder(OFFICE).hook(check).build().unwrap();
    assert_eq!(sending(&authz, PARAPHRASE), "allow");

    read(&authz, "records", MINUTES);
    assert_eq!(sending(&authz, PARAPHRASE), "ask");
    let unrelated = "Dear all,\nCould we move our call to Thursday afternoon?\nThanks.";
    assert_eq!(sending(&authz, unrelated), "allow");
    assert_eq!(authz.check(mail("bo@partner.example", unrelated)).as_str(), "ask");
    assert_eq!(authz.check(mail("eve@rival.example", PARAPHRASE)).as_str(), "deny");
}

#[test]
#[ignore = "downloads a model: run .ci/steps/models"]
fn a_missed_deadline_withholds_the_result() {
    let check = LeakCheck::by_similarity(embedder().timeout(Duration::ZERO), 0.7).unwrap();
    for authz in [
        scanning(ner().timeout(Duration::ZERO)),
        scanning(classifier().timeout(Duration::ZERO)),
        builder(OFFICE).hook(check).build().unwrap(),
    ] {
        let seen = read(&authz, "records", "all is well").to_string();
        assert!(seen.starts_with("Nothing of this can be shown") && !seen.contains("all is well"), "{seen}");
    }
}
