//! What a `tracing` subscriber is told.

use std::{fs, sync::Arc};

use agent_authz::{BoxError, Hook, Returned};
use serde_json::json;
use tracing_subscriber::fmt::format::FmtSpan;

use crate::support::*;

fn traced(work: impl FnOnce()) -> String {
    let log = tempfile::NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt()
        .with_span_events(FmtSpan::CLOSE)
        .with_writer(Arc::new(log.reopen().unwrap()));
    // With one subscriber alone, a test on another thread could have a span cached as unwanted.
    let _second = tracing::Dispatch::new(tracing_subscriber::fmt().finish());
    tracing::subscriber::with_default(subscriber.with_ansi(false).finish(), work);
    fs::read_to_string(log.path()).unwrap()
}

#[test]
fn a_span_names_the_call_the_agent_the_rule_and_the_reason() {
    let authz = builder(&policy("default = 'allow'\ndeny = ['exec:id']"))
        .agent("bot")
        .session("chat")
        .build()
        .unwrap();
    let log = traced(|| {
        authz.check(sh("id").id("call-1")).denial();
        authz.run(sh("pwd").id("call-2"), "");
    });
    let [denied, _, finished] = Vec::from_iter(log.lines())[..] else { panic!("{log}") };
    for field in [
        r#"gen_ai.conversation.id="chat""#,
        r#"gen_ai.agent.name="bot""#,
        r#"gen_ai.tool.name="bash""#,
        r#"gen_ai.tool.call.id="call-1""#,
        r#"security_rule.name="policy:3""#,
        r#"reason="exec:id: it is denied (policy:3).""#,
        r#"verdict="deny""#,
    ] {
        assert!(denied.contains(field), "{field} in {denied}");
    }
    assert!(finished.contains(r#"call.id="call-2""#) && finished.contains(r#"outcome="ok""#), "{finished}");
}

#[derive(Debug)]
struct Quoting;

impl Hook for Quoting {
    fn after(&self, result: &mut Returned) -> Result<(), BoxError> {
        if result.tool() == "vault" { Ok(()) } else { Err(format!("{:?}", result.parts()).into()) }
    }
}

#[test]
fn no_trace_holds_a_withheld_value() {
    let text = policy(
        "default = 'allow'\ndeny = ['exec:id']\n[tools.vault]\nwithhold = true\n[tools.safe]\nwithhold = true",
    );
    let authz = builder(&text).hook(Quoting).build().unwrap();
    let log = traced(|| {
        authz.run(call("vault", json!({})), "swordfish");
        authz.check(sh("id var://1")).denial();
        authz.run(sh("echo var://1"), "swordfish");
        authz.run(call("safe", json!({})), "swordfish");
    });
    assert!(
        log.contains("it is denied") && log.contains("a hook failed") && !log.contains("swordfish"),
        "{log}"
    );
}
