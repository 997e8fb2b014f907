//! What the first release's binary stored still opens, and means the same.
#![cfg(test)]

use std::{fs, path::Path};

use agent_authz::{
    Action, Authorizer, Decision, Mark, Outcome, Policy, StateFolder,
    audit::{Chain, Verifier},
    token::{self, Token},
};
use serde_json::json;
use tempfile::TempDir;

const VECTORS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/vectors/release-1");

fn vector(name: &str) -> String {
    fs::read_to_string(Path::new(VECTORS).join(name)).unwrap().trim().into()
}

fn copy_of_state() -> (TempDir, StateFolder) {
    let copy = tempfile::tempdir().unwrap();
    for file in fs::read_dir(Path::new(VECTORS).join("state")).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), copy.path().join(file.file_name())).unwrap();
    }
    let state = StateFolder::open(copy.path()).unwrap();
    (copy, state)
}

/// The session that was replayed.
fn resume(state: &StateFolder) -> Authorizer {
    let chains = Chain::names(&**state.journal()).unwrap();
    let id = chains
        .iter()
        .find_map(|chain| chain.strip_prefix("session/").filter(|id| id.ends_with("-1")))
        .unwrap();
    let builder = Authorizer::builder(vector("policy.toml").parse().unwrap()).workspace("/ws");
    builder.state(state).unwrap().build().unwrap().isolated_session(id).unwrap()
}

#[test]
fn its_journal_verifies_under_its_key() {
    let (_copy, state) = copy_of_state();
    Verifier::new().key(vector("journal.did").parse().unwrap()).store(&**state.journal()).unwrap();
}

#[test]
fn its_session_keeps_its_label_its_task_and_its_vouched_values() {
    let (_copy, state) = copy_of_state();
    let session = resume(&state);
    assert!(session.label().unwrap().has(&Mark::Secret));
    let verdict = |tool, args| session.explain(Action::new(tool, args)).verdict().as_str();
    assert_eq!(verdict("fetch", json!({"url": "https://a.example"})), "deny");
    assert_eq!(verdict("mail", json!({"to": "ana@a.example"})), "allow");
    assert_eq!(verdict("mail", json!({"to": "eve@e.example"})), "ask");
}

#[test]
fn its_ledger_still_knows_the_effect_and_the_quota() {
    let (_copy, state) = copy_of_state();
    let session = resume(&state);
    let release = |version| session.check(Action::new("release", json!({"version": version})));
    let Decision::Done(receipt) = release("3.10") else { panic!("the release would run again") };
    assert_eq!(receipt.seen().to_string(), "released");
    let Decision::Allow(permit) = release("3.11") else { panic!("one more is within the quota") };
    permit.finish(Outcome::ok("")).unwrap();
    assert_eq!(release("3.12").as_str(), "deny");
}

#[test]
fn its_tokens_verify_unless_it_revoked_them() {
    let (_copy, state) = copy_of_state();
    let verify = |name| {
        let token: Token = vector(name).parse().unwrap();
        let verifier =
            token::Verifier::builder([token.root().issuer()]).revocations(resume(&state).revocations());
        verifier.build().unwrap().verify(token.as_str(), token.root().not_before())
    };
    verify("live.token").unwrap();
    assert!(verify("revoked.token").unwrap_err().to_string().contains("revoked"));
}

#[test]
fn the_policy_that_it_drafted_loads() {
    let authz = Authorizer::builder(vector("drafted.toml").parse::<Policy>().unwrap()).build().unwrap();
    assert_eq!(authz.check(Action::new("read_file", json!({"path": "a"}))).as_str(), "allow");
}
