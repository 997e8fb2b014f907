//! The input's parts are stored changes: the first of the shared chain, the others of a session's. They are
//! appended with the right hashes, and the session is resumed from them.
#![no_main]

use std::sync::{Arc, LazyLock};

use agent_authz::{Action, Policy, Verdict};
use agent_authz_fuzz::{builder, now, parts};
use audit_chain::{Chain, MemoryStore, Record};
use serde_json::json;

static POLICY: LazyLock<Policy> =
    LazyLock::new(|| include_str!("../../../examples/authz.toml").parse().unwrap());

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let store = Arc::new(MemoryStore::new());
    let ledger = Arc::new(aid_lifecycle::MemoryStore::new());
    let open = |id| builder(POLICY.clone()).store(store.clone()).ledger(ledger.clone()).session(id).build();
    let resume = || open("s");
    let mut chains = ["shared", "session/s"].map(|name| Chain::new(store.clone(), name).unwrap());
    // A session's digests need the key that the store was given first.
    drop(open("first").unwrap());
    for (at, changes) in parts(input).enumerate() {
        let chain = &mut chains[at.min(1)];
        chain.catch_up(|_| Ok::<_, audit_chain::Error>(())).unwrap();
        chain.append(&Record::new(now(), "check").changes(changes)).unwrap();
    }
    let Ok(authz) = resume() else { return };

    let push = Action::new("bash", json!({"command": "git push --force"}));
    assert_eq!(authz.check(push).as_str(), Verdict::Deny.as_str(), "no state lifts a deny rule");
    drop(authz.check(Action::new("bash", json!({"command": "cargo test && git commit -m fix > log"}))));

    let label = authz.label().unwrap();
    agent_authz::snapshot(store.clone(), now()).unwrap();
    assert_eq!(resume().unwrap().label().unwrap(), label);
});
