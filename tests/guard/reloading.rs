//! Replacing the policy under live handles.

use std::sync::Once;

use agent_authz::{
    Answer, Authorizer, BoxError, Delegation, Error, Hook, Label, Mark, Namespace, Outcome, Proposal,
    ReasonKind::*,
};

use crate::support::*;

fn set(authz: &Authorizer, rules: &str) {
    authz.set_policy(policy(rules).parse().unwrap()).unwrap();
}

#[test]
fn every_live_handle_follows_and_keeps_its_state() {
    let authz = guard("default = 'allow'");
    let others = [
        authz.as_agent("clone"),
        authz.session("other").unwrap(),
        authz.delegate(Delegation::to("child"), "").unwrap(),
        authz.namespace(Namespace::new("acme")).unwrap(),
    ];
    for handle in &others {
        handle.observe(Label::from_iter([Mark::Secret]), "x").unwrap();
    }
    for _ in 0..2 {
        set(
            &authz,
            "default = 'allow'\ndeny = ['tool:bash']\nforbid = [{ labels = 'secret', to = 'net:*' }]",
        );
        for handle in &others {
            assert_eq!(handle.check(fetch("https://a.example")).denial().reasons()[0].kind(), Flow);
            assert!(!handle.could_allow("bash"));
        }
        set(&others[3], "default = 'allow'");
        others.iter().for_each(|handle| handle.allows(fetch("https://a.example")));
    }
}

#[test]
fn a_bad_file_keeps_the_old_policy_and_says_so() {
    let (stores, folder) = (Stores::default(), tempfile::tempdir().unwrap());
    let (authz, file) = (stores.open(&policy("default = 'allow'")), folder.path().join("authz.toml"));
    std::fs::write(&file, "version = 1\ndefualt = 'deny'").unwrap();
    for (path, cause) in [(&file, "defualt"), (&folder.path().join("gone.toml"), "gone.toml")] {
        let error = authz.reload(path).unwrap_err().to_string();
        assert!(error.starts_with("the old policy stays in force") && error.contains(cause), "{error}");
        authz.allows(sh("id"));
    }
    std::fs::write(&file, policy("default = 'deny'")).unwrap();
    authz.reload(&file).unwrap();
    authz.denies(sh("id"), Unmatched);
    let entries = entries(stores.journal, "s");
    let reloads = entries.iter().filter(|entry| entry.event() == "reload").map(|entry| entry.outcome());
    assert_eq!(Vec::from_iter(reloads), ["failed", "failed", "ok"]);
}

#[test]
fn a_policy_that_needs_a_missing_ledger_is_refused() {
    let authz = builder(&policy("")).store(Stores::default().journal).build().unwrap();
    let error = authz.set_policy(policy("tools.pay.once = true").parse().unwrap()).unwrap_err();
    assert!(matches!(error, Error::NotReloaded(cause) if matches!(*cause, Error::NoLedger)));
}

#[test]
fn an_open_ask_is_judged_by_the_new_policy() {
    let authz = guard("");
    let asks = ["id", "uname"].map(|line| authz.check(sh(line)).request());
    set(&authz, "deny = ['exec:id']");
    authz.resolve(asks[0].id(), Answer::once()).denial();
    drop(authz.resolve(asks[1].id(), Answer::once()).permit());
}

#[test]
fn an_old_handle_or_permit_voids_no_fact_of_the_new_policy() {
    let authz = guard("default = 'allow'");
    let reading = authz.check(read("README.md")).permit();
    set(&authz, "default = 'allow'\nrequire = [{ before = 'exec:git push', passed = 'exec:make' }]");
    authz.denies(sh("git push"), Obligation);
    authz.run(sh("make"), "");
    reading.finish(Outcome::ok("")).unwrap();
    authz.user_said("Go on.").unwrap();
    authz.publish("note", "x").unwrap();
    assert!(authz.receive().unwrap().is_none());
    drop(authz.check(sh("git push")).permit());
}

#[derive(Debug)]
struct Reloading(Once);

impl Hook for Reloading {
    fn before(&self, call: &mut Proposal) -> Result<(), BoxError> {
        self.0.call_once(|| set(call.session(), "default = 'deny'"));
        Ok(())
    }
}

#[test]
fn a_call_that_was_waiting_for_a_hook_gets_the_new_policy() {
    let authz = builder(&policy("default = 'allow'")).hook(Reloading(Once::new())).build().unwrap();
    assert_eq!(authz.check(sh("id")).denial().reasons()[0].kind(), Unmatched);
}
