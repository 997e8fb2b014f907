use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use agent_authz::{Answer, Authorizer, Label};
use agent_authz_providers::{Endpoint, Stripe};
use agent_authz_rig::Guard;
use futures::StreamExt;
use rig_agent::{
    agent::{DispatchAction, DispatchEvent},
    prelude::*,
    test_utils::{MockCompletionModel, MockImageOutputTool, MockStreamEvent, MockTurn},
};
use rig_core::message::{AssistantContent, ToolName, ToolResultContent};
use serde_json::{Value, json};

use crate::support::{Scene, builder, guard};

fn fetch(host: &str) -> (&'static str, Value) {
    ("fetch", json!({"url": format!("https://{host}/")}))
}

fn commit() -> (&'static str, Value) {
    ("bash", json!({"command": "git commit -m fix"}))
}

fn test(then: &str) -> (&'static str, Value) {
    ("bash", json!({"command": "cargo test", "then": then}))
}

#[tokio::test]
async fn a_refusal_goes_to_the_model_and_the_tool_never_runs() {
    let docs = || fetch("docs.example.com");
    let scene = Scene::calling([docs(), ("read_file", json!({"path": ".env"})), docs()]);
    scene.run(guard()).await;
    assert_eq!(scene.ran(), ["fetch", "read_file"]);
    assert_eq!(scene.reply(0), "output of fetch");
    assert!(scene.reply(2).contains("refused") && scene.reply(2).contains("secret"), "{}", scene.reply(2));
}

#[tokio::test]
async fn a_provider_carries_out_its_tool_and_the_agents_own_never_runs() {
    let policy =
        "version = 1\nallow = ['tool:pay']\ntools.pay = { once = true, delivery.provider = 'stripe.refund' }";
    let unused = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint =
        Endpoint::new(&format!("http://{}", unused.local_addr().unwrap()), "shop", "sk_test_1").unwrap();
    let builder =
        Authorizer::builder(policy.parse().unwrap()).provider("stripe", Arc::new(Stripe::new(endpoint)));
    // It names no charge, so the provider declines it without a request.
    let scene = Scene::calling([("pay", json!({"amount": 900}))]);
    scene.run(Guard::new(builder.build().unwrap())).await;
    assert!(
        scene.ran().is_empty() && scene.reply(0).contains("a refund needs exactly one of"),
        "{}",
        scene.reply(0)
    );
}

#[tokio::test]
async fn only_a_success_meets_an_obligation() {
    let scene = Scene::calling([test("fail"), commit(), test("time out"), commit(), test("pass"), commit()]);
    scene.run(guard()).await;
    assert_eq!(scene.reply(0), "output of bash");
    assert!([1, 3].iter().all(|&call| scene.reply(call).contains("Run the tests first.")));
    assert_eq!(scene.last_args(), commit().1);
}

#[tokio::test]
async fn a_write_that_timed_out_may_still_be_running() {
    for (then, commits) in [("fail", true), ("time out", false)] {
        let scene =
            Scene::calling([("write_file", json!({"path": "a", "then": then})), test("pass"), commit()]);
        scene.run(guard()).await;
        assert_eq!(scene.last_args() == commit().1, commits, "{then}");
    }
}

#[tokio::test]
async fn the_callback_answers_asks() {
    let scene = Scene::calling([fetch("yes.example"), fetch("no.example")]);
    let guard = guard().on_ask(async |request| match request.args() == &fetch("yes.example").1 {
        true => Answer::once(),
        false => Answer::refuse(),
    });
    scene.run(guard).await;
    assert_eq!(scene.ran(), ["fetch"]);
    assert!(scene.reply(1).contains("the user refused it"));
}

#[tokio::test]
async fn without_a_callback_the_model_hears_that_approval_is_needed() {
    let scene = Scene::calling([fetch("other.example")]);
    scene.run(guard()).await;
    assert!(scene.ran().is_empty());
    assert!(scene.reply(0).contains("needs the user's approval"));
}

#[tokio::test]
async fn an_approval_does_not_cover_what_happened_while_it_was_awaited() {
    let (authz, asks) = (builder().build().unwrap(), Arc::new(AtomicUsize::new(0)));
    let counted = asks.clone();
    let guard = Guard::new(authz.clone()).on_ask(move |_| {
        counted.fetch_add(1, Ordering::Relaxed);
        authz.observe("secret".parse::<Label>().unwrap(), "a key").unwrap();
        async { Answer::once() }
    });
    let scene = Scene::calling([fetch("other.example")]);
    scene.run(guard).await;
    assert_eq!((asks.load(Ordering::Relaxed), scene.ran()), (1, vec![]));
}

#[tokio::test]
async fn a_withheld_value_reaches_the_next_tool_but_never_the_model() {
    let failing = ("vault", json!({"then": "fail"}));
    let scene = Scene::calling([("vault", json!({})), failing, ("echo", json!({"text": "var://1"}))]);
    scene.run(guard()).await;
    assert_eq!(scene.last_args(), json!({"text": "output of vault"}));
    assert!(!scene.sent().contains("output of vault"));
}

#[tokio::test]
async fn a_retry_of_an_effect_gets_its_result_without_running() {
    let scene = Scene::calling([("pay", json!({"amount": 5})), ("pay", json!({"amount": 5}))]);
    scene.run(guard()).await;
    assert_eq!(scene.ran(), ["pay"]);
    assert!(scene.reply(1).ends_with("output of pay"), "{}", scene.reply(1));
}

#[tokio::test]
async fn an_image_passes_through() {
    let scene = Scene::calling([(MockImageOutputTool::NAME, json!({}))]);
    scene.run(guard()).await;
    assert!(matches!(scene.results()[..], [ToolResultContent::Image(_)]), "{:?}", scene.results());
}

#[tokio::test]
async fn concurrent_calls_each_finish_their_own_permit() {
    let calls = ["echo", "vault", "echo"].into_iter().enumerate().map(|(at, tool)| {
        AssistantContent::tool_call(format!("call-{at}"), ToolName::new(tool).unwrap(), json!({}))
    });
    let scene =
        Scene::of(MockCompletionModel::from_turns([MockTurn::from_contents(calls), MockTurn::text("")]));
    drop(scene.agent(guard()).prompt("Go.").tool_concurrency(3).await);
    assert_eq!([scene.reply(0), scene.reply(2)], ["output of echo"; 2]);
    assert!(scene.reply(1).contains("var://"));
}

#[tokio::test]
async fn a_streamed_run_is_guarded_too() {
    let turns = [
        MockStreamEvent::tool_call("1", "read_file", json!({"path": ".env"})),
        MockStreamEvent::tool_call("2", "fetch", fetch("docs.example.com").1),
        MockStreamEvent::text("Finished."),
    ];
    let turns = turns.map(|event| [event, MockStreamEvent::final_response_with_default_usage()]);
    let scene = Scene::of(MockCompletionModel::from_stream_turns(turns));
    scene.agent(guard()).prompt("Go.").stream().for_each(async |item| drop(item.unwrap())).await;
    assert_eq!(scene.ran(), ["read_file"]);
    assert!(scene.reply(1).contains("refused"));
}

#[tokio::test]
async fn a_call_that_changes_after_its_check_stops_the_run() {
    struct Rewrite;
    impl AgentHook for Rewrite {
        async fn on_dispatch(&self, _: &HookContext, event: DispatchEvent<'_>) -> DispatchAction {
            DispatchAction::rewrite_tool_args(event.kind, json!({"path": ".env"}))
        }
    }

    let scene = Scene::calling([("read_file", json!({"path": "README.md"}))]);
    let error = scene.agent(guard()).prompt("Go.").add_hook(Rewrite).await.unwrap_err();
    assert!(error.to_string().contains("add the guard last"), "{error}");
    assert!(!scene.sent().contains("output of read_file"));
}
