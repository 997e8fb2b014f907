//! Permits that another process finishes.

use std::thread;

use agent_authz::{Decision, Error, Mark, Outcome, ReasonKind::*, Ticket};
use serde_json::json;

use crate::support::*;

const RULES: &str = r#"
allow = ["file:*:{workspace}/**", "exec:{cargo test,git commit}", "tool:pay"]
require = [{ before = "exec:git commit", passed = "exec:cargo test", since = "file:write:{workspace}/**" }]
[tools.pay]
once = true
"#;

fn text() -> String {
    policy(RULES)
}

#[test]
fn a_detached_permit_is_finished_as_if_it_had_stayed() {
    let stores = Stores::default();
    let ticket = stores.open(&text()).check(sh("cargo test")).permit().detach().unwrap();
    stores.open(&text()).denies(sh("git commit"), Obligation);
    assert!(!stores.dump().contains(ticket.as_str()));

    let authz = stores.open(&text());
    let permit = authz.reattach(&ticket.as_str().to_owned().into()).unwrap();
    assert_eq!((permit.tool(), permit.args()), ("bash", &json!({"command": "cargo test"})));
    let seen = permit.finish(Outcome::ok("DB_PASSWORD=hunter2-xk41")).unwrap();
    assert!(seen.label().has(&Mark::Secret) && !seen.to_string().contains("hunter2"));
    authz.allows(sh("git commit"));
}

#[test]
fn a_ticket_cannot_be_made_up_or_used_in_another_session() {
    let authz = Stores::default().open(&text());
    let ticket = authz.check(sh("cargo test")).permit().detach().unwrap();
    for forged in ["", "0", &"0".repeat(32), &ticket.as_str().to_uppercase().repeat(2)] {
        assert!(matches!(authz.reattach(&Ticket::from(forged.to_owned())), Err(Error::UnknownTicket)));
    }
    assert!(matches!(authz.session("other").unwrap().reattach(&ticket), Err(Error::UnknownTicket)));
    assert!(!format!("{ticket:?}").contains(ticket.as_str()));
}

#[test]
fn of_many_processes_with_one_ticket_only_one_gets_the_permit() {
    let stores = Stores::default();
    let ticket = stores.open(&text()).check(sh("cargo test")).permit().detach().unwrap();
    let processes: Vec<_> = (0..8).map(|_| stores.open(&text())).collect();
    let permits: Vec<_> = thread::scope(|scope| {
        let racing: Vec<_> = processes.iter().map(|authz| scope.spawn(|| authz.reattach(&ticket))).collect();
        racing.into_iter().filter_map(|thread| thread.join().unwrap().ok()).collect()
    });
    assert_eq!(permits.len(), 1);
}

#[test]
fn an_at_most_once_effect_is_settled_by_the_process_that_finishes_it() {
    let (stores, pay) = (Stores::default(), || call("pay", json!({"cents": 5})));
    let permit = stores.open(&text()).check(pay()).permit();
    let key = permit.idempotency_key().unwrap().to_owned();
    let ticket = permit.detach().unwrap();

    let authz = stores.open(&text());
    authz.denies(pay(), Duplicate);
    let permit = authz.reattach(&ticket).unwrap();
    assert_eq!(permit.idempotency_key(), Some(&*key));
    permit.finish(Outcome::ok("paid")).unwrap();
    assert!(matches!(authz.check(pay()), Decision::Done(receipt) if receipt.seen().to_string() == "paid"));
}
