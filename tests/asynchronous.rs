//! The async handle, on tokio.
#![cfg(test)]

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering},
        mpsc,
    },
    thread,
    time::SystemTime,
};

use agent_authz::{
    Action, Answer, AsyncAuthorizer, AsyncDecision, AsyncExtractor, AsyncHook, Authorizer, Awaited, BoxError,
    Builder, Delegation, Error, Hook, Label, Outcome, Proposal, Reply, Returned, Verdict,
    audit::{Chain, MemoryStore},
    ir::{ExtractError, ValidIr},
};
use futures_lite::future::poll_once;
use serde_json::json;
use tokio::{sync::Notify, task};

fn builder(rules: &str) -> Builder {
    Authorizer::builder(format!("version = 1\n{rules}").parse().unwrap()).session("s")
}

fn pay() -> Action {
    Action::new("pay", json!({"to": "Ann"}))
}

async fn paid(authz: &AsyncAuthorizer) -> Reply {
    authz.check(pay()).await.run(|_| async { Outcome::ok("paid") }).await.unwrap()
}

/// A builder, and a function that waits until the session's journal ends in this event, and gives its outcome.
fn watched(rules: &str) -> (Builder, impl Fn(&str) -> String) {
    let store = Arc::new(MemoryStore::new());
    let ledger = Arc::new(agent_authz::lifecycle::MemoryStore::new());
    let builder = builder(rules).store(store.clone()).ledger(ledger);
    let outcome_of = move |event: &str| {
        let (mut chain, mut found) = (Chain::new(store.clone(), "session/s").unwrap(), None);
        while found.is_none() {
            let note = |entry: &agent_authz::audit::Entry| {
                found = (entry.event() == event).then(|| entry.outcome().to_owned());
                Ok::<_, Error>(())
            };
            chain.catch_up(note).unwrap();
            thread::yield_now();
        }
        found.unwrap()
    };
    (builder, outcome_of)
}

#[tokio::test]
async fn a_thousand_sessions_do_no_work_on_the_runtimes_thread() {
    // Every step of the authorizer reads the clock.
    let runtime = thread::current().id();
    let on_runtime = Arc::new(AtomicUsize::new(0));
    let counter = on_runtime.clone();
    let clock = move || {
        counter.fetch_add(usize::from(thread::current().id() == runtime), Ordering::Relaxed);
        SystemTime::now()
    };
    let authz = builder("tools.pay.once = true").clock(clock).build_async().await.unwrap();
    let authz = authz.on_ask(|_| async { Answer::once() });
    let mut sessions = task::JoinSet::new();
    for number in 0..1000 {
        let authz = authz.clone();
        sessions.spawn(async move {
            let session = authz.session(&number.to_string()).await.unwrap();
            session.user_said("Pay Ann.").await.unwrap();
            let child = session.delegate(Delegation::to(format!("{number}-child")), "Look.").await.unwrap();
            drop(child.check(Action::new("look", json!({}))).await);
            child.report_back("Fine.").await.unwrap();
            paid(&session).await.to_string()
        });
    }
    assert_eq!(sessions.join_all().await, ["paid"; 1000]);
    assert_eq!(on_runtime.load(Ordering::Relaxed), 0);
}

#[derive(Debug)]
struct Gate(Mutex<mpsc::Receiver<()>>);

impl Hook for Gate {
    fn before(&self, _: &mut Proposal) -> Result<(), BoxError> {
        // Once the sender is gone, the gate is open.
        let _ = self.0.lock().unwrap().recv();
        Ok(())
    }
}

#[tokio::test]
async fn a_cancelled_check_gives_its_effect_back() {
    let (builder, outcome_of) = watched("default = 'allow'\ntools.pay.once = true");
    let (open, gate) = mpsc::channel();
    let authz = builder.hook(Gate(gate.into())).build_async().await.unwrap();
    assert!(poll_once(authz.check(pay())).await.is_none());
    drop(open);
    assert_eq!(outcome_of("finish"), "failed");
    let retry = authz.check(pay()).await;
    assert!(matches!(retry, AsyncDecision::Allow(_)), "{retry:?}");
}

#[tokio::test]
async fn a_cancelled_tool_leaves_an_unknown_outcome() {
    let (builder, outcome_of) = watched("default = 'allow'\ntools.pay.once = true");
    let authz = builder.build_async().await.unwrap();
    assert!(poll_once(authz.check(pay()).await.run(|_| std::future::pending())).await.is_none());
    assert_eq!(outcome_of("finish"), "unknown");
    assert!(matches!(paid(&authz).await, Reply::Deny(_)));
}

#[tokio::test]
async fn a_cancelled_finish_is_recorded_all_the_same() {
    let (builder, outcome_of) = watched("default = 'allow'");
    let authz = builder.build_async().await.unwrap();
    let AsyncDecision::Allow(permit) = authz.check(pay()).await else { panic!() };
    drop(poll_once(permit.finish(Outcome::ok("paid"))).await);
    assert_eq!(outcome_of("finish"), "ok");
}

#[tokio::test]
async fn a_call_that_is_cancelled_while_it_asks_leaves_its_ask_open() {
    let asked = Arc::new(Notify::new());
    let notify = asked.clone();
    let authz = builder("").build_async().await.unwrap();
    let waiting = authz.clone().on_ask(move |_| {
        notify.notify_one();
        std::future::pending()
    });
    tokio::select! {
        decision = waiting.check(pay()) => panic!("{decision:?}"),
        () = asked.notified() => {}
    }
    let [request] = &authz.open_requests().await.unwrap()[..] else { panic!() };
    assert!(matches!(authz.resolve(request.id(), Answer::once()).await, AsyncDecision::Allow(_)));
}

#[tokio::test]
async fn twin_calls_share_one_question_and_its_refusal() {
    let questions = Arc::new(AtomicUsize::new(0));
    let (counter, answer) = (questions.clone(), Arc::new(Notify::new()));
    let answered = answer.clone();
    let authz = builder("").build_async().await.unwrap().on_ask(move |_| {
        counter.fetch_add(1, Ordering::Relaxed);
        let answered = answered.clone();
        async move {
            answered.notified().await;
            Answer::refuse().message("Not today.")
        }
    });
    let person = async {
        tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        answer.notify_waiters();
    };
    let (first, second, ()) = tokio::join!(paid(&authz), paid(&authz), person);
    assert!([first, second].iter().all(|reply| reply.to_string().ends_with("Not today.")));
    assert_eq!(questions.load(Ordering::Relaxed), 1);
}

#[derive(Debug)]
struct Service;

impl AsyncHook for Service {
    async fn before(&self, call: &mut Proposal) -> Result<(), BoxError> {
        // This needs the runtime.
        task::spawn(async {}).await?;
        match call.tool() {
            "panic" => panic!("broken"),
            "hang" => std::future::pending().await,
            "pay" => call.args_mut()["to"] = "Bob".into(),
            _ => call.object(Verdict::Deny, "the service says no"),
        }
        Ok(())
    }

    async fn after(&self, result: &mut Returned) -> Result<(), BoxError> {
        result.parts_mut().push(task::spawn(async { "checked" }).await?.into());
        Ok(())
    }
}

impl AsyncExtractor for Service {
    async fn extract(&self, prompt: &str) -> Result<ValidIr, ExtractError> {
        task::spawn(async {}).await.unwrap();
        let policy: agent_authz::Policy = "version = 1\ndirectives = true".parse().unwrap();
        let rule = if prompt == "Hands off the history." { "Do not commit." } else { prompt };
        policy.compile(&Default::default()).unwrap().extractor().unwrap().extract(rule)
    }
}

#[tokio::test]
async fn an_async_hook_runs_on_the_callers_runtime_and_fails_closed() {
    let (builder, outcome_of) = watched("default = 'allow'");
    let authz = builder.hook(Awaited::new(Service)).build_async().await.unwrap();
    assert!(poll_once(authz.check(Action::new("hang", json!({})))).await.is_none());
    assert_eq!(outcome_of("check"), "deny");

    let reply =
        authz.check(pay()).await.run(|call| async move { Outcome::ok(call.args["to"].clone()) }).await;
    assert_eq!(reply.unwrap().to_string(), "\"Bob\"\nchecked");
    for (tool, why) in [("other", "the service says no"), ("panic", "it panicked")] {
        let AsyncDecision::Deny(denial) = authz.check(Action::new(tool, json!({}))).await else { panic!() };
        assert!(denial.for_model().contains(why), "{denial}");
    }
}

#[tokio::test]
async fn an_async_extractor_narrows_the_task() {
    let authz = builder("default = 'allow'").narrow_with(Awaited::new(Service)).build_async().await.unwrap();
    authz.user_said("Hands off the history.").await.unwrap();
    assert!(matches!(authz.check(Action::command(&["git", "commit"])).await, AsyncDecision::Ask(_)));
}

#[tokio::test]
async fn a_stream_is_shown_in_pieces() {
    let authz = builder("default = 'allow'").build_async().await.unwrap();
    let AsyncDecision::Allow(permit) = authz.check(pay()).await else { panic!() };
    let mut output = permit.stream().await.unwrap();
    assert_eq!(output.push("one\ntw").await.unwrap().to_string(), "one\n");
    assert_eq!(authz.with(Authorizer::label).await.unwrap(), Label::UNTRUSTED);
    assert_eq!(output.finish(Outcome::ok("o")).await.unwrap().to_string(), "two");
}
