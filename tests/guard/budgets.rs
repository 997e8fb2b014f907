//! At-most-once effects and quotas.

use std::{sync::Arc, thread, time::Duration};

use agent_authz::{
    Action, Answer, Decision, Delegation, Mark, Outcome, Policy, ReasonKind::*, Receipt, audit, lifecycle,
};
use serde_json::json;

use crate::support::*;

fn refunds(once: &str) -> String {
    policy(&format!("default = 'allow'\n[tools.refund]\nonce = {once}\nreturns = ['untrusted', 'billing']"))
}

fn refund() -> Action {
    call("refund", json!({"order": "A-17", "cents": 900}))
}

#[track_caller]
fn done(decision: Decision) -> Receipt {
    let Decision::Done(receipt) = decision else { panic!("expected done: {decision:#?}") };
    receipt
}

#[test]
fn an_exact_retry_gets_the_stored_result_however_it_is_spelt() {
    let authz = builder(&refunds("true")).build().unwrap();
    let permit = authz.check(refund()).permit();
    assert!(permit.idempotency_key().is_some());
    permit.finish(Outcome::ok(json!({"id": "re_1"}))).unwrap();
    for cents in [json!(900), json!(900.0), json!("900")] {
        let retry = call("refund", json!({"cents": cents, "note": null, "order": "A-17"}));
        assert_eq!(done(authz.check(retry)).seen().to_string(), r#"{"id":"re_1"}"#);
    }
    authz.run(call("refund", json!({"order": "A-17", "cents": 901})), "");
    authz.session("other").unwrap().run(refund(), "");
}

#[test]
fn recipients_are_the_same_in_any_shape_case_and_order() {
    let authz = guard("default = 'allow'\n[tools.mail]\nrecipients = ['to', 'cc']\nonce = true");
    authz.run(call("mail", json!({"to": "a@b.example, c@d.example", "sum": 9.5})), "");
    done(authz.check(call("mail", json!({"to": ["C@d.example", "a@b.example"], "cc": [], "sum": "9.50"}))));
    authz.run(call("mail", json!({"to": "a@b.example", "sum": 9.5})), "");
}

#[test]
fn a_quota_counts_each_use_in_a_call() {
    let authz = guard("default = 'allow'\n[[quota]]\non = 'exec:git push'\nlimit = 2");
    authz.allows(sh("git push; git push"));
    authz.denies(sh("git push; git push; git push"), Quota);
}

#[test]
fn listed_arguments_identify_the_effect() {
    let authz = builder(&refunds("['order']")).build().unwrap();
    authz.run(refund(), "re_1");
    done(authz.check(call("refund", json!({"order": "A-17", "cents": 1}))));
    authz.denies(call("refund", json!({"cents": 1})), Malformed);
}

#[test]
fn a_wider_scope_needs_a_window_and_labels_the_result_like_any_other() {
    assert!(
        refunds("{ scope = 'all' }").parse::<Policy>().unwrap_err().to_string().contains("needs a `window`")
    );
    let clock = Clock::default();
    let authz = builder(&refunds("{ scope = 'all', window = '1d' }")).clock(clock.reader()).build().unwrap();
    authz.run(refund(), "re_1");
    let other = authz.session("other").unwrap();
    done(other.check(refund()));
    assert!(other.label().unwrap().has(&"billing".parse::<Mark>().unwrap()));
    clock.advance(Duration::from_hours(24));
    other.run(refund(), "re_2");
}

#[test]
fn an_unknown_outcome_refuses_retries_until_it_is_settled() {
    for ending in [None, Some(Outcome::unknown()), Some(Outcome::failed("timed out"))] {
        let stores = Stores::default();
        let permit = stores.open(&refunds("true")).check(refund()).permit();
        drop(ending.map(|outcome| permit.finish(outcome).unwrap()));

        let restarted = stores.open(&refunds("true"));
        assert!(restarted.check(refund()).denial().for_model().contains("its outcome is unknown"));
        let [unknown] = &restarted.ledger().unsettled().unwrap()[..] else { panic!() };
        restarted.ledger().settle(unknown, lifecycle::Outcome::Done("re_1".into()), "on-call", "").unwrap();
        assert_eq!(done(restarted.check(refund())).seen().to_string(), "re_1");
    }
}

#[test]
fn a_call_that_certainly_had_no_effect_may_be_retried_under_a_new_key() {
    let authz = builder(&refunds("true")).build().unwrap();
    let first = authz.check(refund()).permit();
    let key = first.idempotency_key().unwrap().to_owned();
    authz.denies(refund(), Duplicate);
    first.finish(Outcome::no_effect("connection refused")).unwrap();
    assert_ne!(authz.check(refund()).permit().idempotency_key().unwrap(), key);
}

#[test]
fn a_person_can_approve_one_deliberate_repeat() {
    let authz = builder(&refunds("true")).build().unwrap();
    authz.run(refund(), "re_1");
    let repeat = done(authz.check(refund())).repeat();
    let request = authz.check(repeat.clone()).request();
    authz.resolve(request.id(), Answer::for_session()).permit().finish(Outcome::ok("re_2")).unwrap();
    assert_eq!(done(authz.check(repeat)).seen().to_string(), "re_2");
    assert_eq!(done(authz.check(refund())).seen().to_string(), "re_2");
}

#[test]
fn an_ask_reserves_nothing_and_its_retry_needs_no_second_approval() {
    let (authz, mail) = (example(), || call("send_email", json!({"to": "ana@a.example"})));
    let [_, second] = [(); 2].map(|()| authz.check(mail()).request());
    authz.resolve(second.id(), Answer::once()).permit().finish(Outcome::ok("sent")).unwrap();
    done(authz.check(mail()));
}

#[test]
fn tools_that_do_not_opt_in_are_never_deduplicated() {
    let authz = example();
    for _ in 0..3 {
        assert_eq!(authz.check(sh("cargo test")).permit().idempotency_key(), None);
    }
}

const FETCHES: &str = "default = 'allow'\n[[quota]]\non = 'net:*'\nlimit = 10\nper = '1h'";

#[test]
fn of_two_fetches_at_one_moment_only_one_gets_the_last_of_the_quota() {
    for _ in 0..20 {
        let (stores, clock) = (Stores::default(), Clock::default());
        let open = || stores.builder(&policy(FETCHES)).clock(clock.reader()).build().unwrap();
        (0..9).for_each(|_| drop(open().run(fetch("https://a.example"), "")));
        let racers = [open(), open()]
            .map(|authz| thread::spawn(move || authz.check(fetch("https://a.example")).as_str()));
        let mut verdicts = racers.map(|racer| racer.join().unwrap());
        verdicts.sort_unstable();
        assert_eq!(verdicts, ["allow", "deny"]);
        let denial = open().check(fetch("https://a.example")).denial().for_model();
        assert!(denial.contains("over the quota of 10 in 1h, of which 0 is left (policy:3)"), "{denial}");
        clock.advance(Duration::from_hours(1));
        open().allows(fetch("https://a.example"));
    }
}

#[test]
fn an_amount_is_shared_down_a_delegation_and_cannot_be_negative() {
    let authz = guard("default = 'allow'\n[[quota]]\non = 'tool:pay'\nlimit = 100\namount = 'sum'");
    let pay = |sum: serde_json::Value| call("pay", json!({"sum": sum}));
    let child = authz.delegate(Delegation::to("child"), "Pay.").unwrap();
    child.run(pay(json!("60.10")), "");
    authz.denies(pay(json!(39.91)), Quota);
    [json!(-5), json!("lots"), json!(null)].into_iter().for_each(|sum| authz.denies(pay(sum), Malformed));
    authz.check(pay(json!(39.9))).permit().finish(Outcome::no_effect("declined")).unwrap();
    authz.run(pay(json!(39.9)), "");
    child.denies(pay(json!(0.01)), Quota);
}

#[test]
fn a_store_without_a_ledger_is_an_error() {
    let error = builder(EXAMPLE).store(Arc::new(audit::MemoryStore::new())).build().unwrap_err();
    assert!(error.to_string().contains("needs a `ledger`"));
}
