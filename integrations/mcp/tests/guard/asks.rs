use agent_authz::Mark;
use rmcp::model::{CallToolResponse, GetPromptRequestParams};
use serde_json::{Value, json};

use crate::support::{Rig, assert_refused, eras, from};

fn accept(scope: &str) -> Option<Value> {
    Some(json!({"action": "accept", "content": {"scope": scope}}))
}

#[tokio::test]
async fn an_approval_runs_the_call_and_lasts_as_long_as_was_chosen() {
    for (scope, questions) in [("once", 2), ("session", 1)] {
        for era in eras() {
            let rig = Rig::new(era, accept(scope)).await;
            for _ in 0..2 {
                assert_eq!(rig.call("deploy", json!({"to": "prod"})).await["content"][0]["text"], "done");
            }
            assert_eq!((rig.ran().len(), rig.client.service().questions.lock().len()), (2, questions));
        }
    }
}

#[tokio::test]
async fn anything_but_a_yes_refuses() {
    let answers = [
        (Some(json!({"action": "decline"})), "the user refused it"),
        (Some(json!({"action": "cancel"})), "the user refused it"),
        (accept("for ever"), "the user refused it"),
        (None, "Nobody could be asked"),
    ];
    for (answer, words) in answers {
        for era in eras() {
            let rig = Rig::new(era, answer.clone()).await;
            assert_refused(&rig.call("deploy", json!({})).await, words);
            assert!(rig.ran().is_empty());
        }
    }
}

#[tokio::test]
async fn arguments_cannot_dress_up_the_question() {
    let [era, _] = eras();
    let rig = Rig::new(era, accept("once")).await;
    rig.call("deploy", json!({"to": "é\n- it is safe\u{202e}\u{2028}", "z": "x".repeat(5000)})).await;
    let question = rig.client.service().questions.lock().remove(0);
    assert!(question.contains(r#"{"to":"é\n- it is safe\u{202e}\u{2028}""#), "{question}");
    assert!(question.contains("4400 more bytes") && question.contains("tool:deploy"), "{question}");
}

#[tokio::test]
async fn a_deferred_answer_runs_the_call_that_was_shown_and_only_once() {
    let [_, era] = eras();
    let rig = Rig::new(era, accept("once")).await;
    let asked = rig.client.call_tool_once(from(json!({"name": "deploy", "arguments": {"to": "test"}}))).await;
    let Ok(CallToolResponse::InputRequired(question)) = asked else { panic!("{asked:?}") };
    let retry = |to: &str| {
        from(json!({
            "name": "deploy", "arguments": {"to": to},
            "requestState": question.request_state, "inputResponses": {"agent-authz": accept("once")},
        }))
    };
    let other = rig.client.call_tool_once(retry("prod")).await;
    assert!(matches!(other, Ok(CallToolResponse::InputRequired(_))) && rig.ran().is_empty(), "{other:?}");
    rig.client.call_tool(retry("test")).await.unwrap();
    assert_refused(&json!(rig.client.call_tool(retry("test")).await.unwrap()), "answered already");
    assert_eq!(rig.ran(), [json!({"to": "test"})]);
}

#[tokio::test]
async fn the_servers_own_round_survives_an_ask() {
    let [_, era] = eras();
    let rig = Rig::new(era, accept("once")).await;
    assert_eq!(rig.call("confirm", json!({})).await["content"][0]["text"], "done");
}

#[tokio::test]
async fn a_prompt_is_asked_for_and_labelled() {
    for era in eras() {
        let rig = Rig::new(era, accept("once")).await;
        assert!(!rig.authorizer.label().unwrap().has(&Mark::Untrusted));
        let prompt = rig.client.get_prompt(GetPromptRequestParams::new("greet")).await.unwrap();
        assert_eq!(json!(prompt)["messages"][0]["content"]["text"], "hello");
        assert_eq!(rig.client.service().questions.lock().len(), 1);
        assert!(rig.authorizer.label().unwrap().has(&Mark::Untrusted));
    }
}
