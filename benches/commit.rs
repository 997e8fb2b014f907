//! A check and a commit on a state folder, against their floor: five bare synced writes. The two take turns, because
//! the cost of a sync drifts.
#![expect(clippy::unwrap_used, clippy::panic, reason = "a benchmark")]

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use agent_authz::{
    Action, Authorizer, Decision, EffectStatus, StateFolder,
    lifecycle::{Attestation, BoxError, Delivery, Outcome, Provider, Request},
};
use serde_json::json;

const ROUNDS: usize = 2000;
/// Reserve, the decision, claim, the outcome, settle.
const SYNCED_WRITES: usize = 5;
const POLICY: &str = "version = 1
    allow = ['tool:refund']
    quota = [{ on = 'tool:refund', amount = 'cents', limit = 1e9 }]
    tools.refund = { once = ['order'], delivery = { provider = 'bank' } }";

/// Takes no time, so that only the authorizer is measured.
struct Obliging;

impl Provider for Obliging {
    fn account(&self) -> &str {
        "bench"
    }

    fn key_lifetime(&self) -> Duration {
        Duration::MAX
    }

    fn state(&self, _: &Request) -> Result<String, BoxError> {
        Err("not measured".into())
    }

    fn deliver(&self, delivery: &Delivery<'_>) -> Result<Attestation, BoxError> {
        Ok(Attestation::new(delivery.idempotency_key(), Outcome::Done(r#"{"id": "re_1"}"#.into())))
    }

    fn lookup(&self, _: &Delivery<'_>) -> Result<Option<Attestation>, BoxError> {
        Err("not measured".into())
    }

    fn fence(&self, _: &Delivery<'_>) -> Result<Attestation, BoxError> {
        Err("not measured".into())
    }
}

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let state = StateFolder::open(folder.path().join("state")).unwrap();
    let builder = Authorizer::builder(POLICY.parse().unwrap()).provider("bank", Arc::new(Obliging));
    let authz = builder.state(&state).unwrap().build().unwrap();
    let bare = rusqlite::Connection::open(folder.path().join("bare.sqlite")).unwrap();
    bare.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE t (body)")
        .unwrap();

    let path = |order| {
        let refund = Action::new("refund", json!({"order": order, "cents": 900}));
        let Decision::Allow(permit) = authz.check(refund) else { panic!("each order is new") };
        assert_eq!(permit.commit().unwrap().status(), EffectStatus::Done);
    };
    let writes = |_| {
        for _ in 0..SYNCED_WRITES {
            bare.prepare_cached("INSERT INTO t VALUES (?1)").unwrap().execute([[0u8; 1024]]).unwrap();
        }
    };
    let mut arms = [&path as &dyn Fn(usize), &writes].map(|arm| (arm, Vec::new()));
    for round in 0..ROUNDS {
        for (arm, times) in &mut arms {
            let start = Instant::now();
            arm(round);
            times.push(start.elapsed());
        }
    }
    let [path, writes] = arms.map(|(_, mut times)| *times.select_nth_unstable(ROUNDS / 2).1);
    println!("medians: check and commit {path:.2?}, {SYNCED_WRITES} bare synced writes {writes:.2?}");
    println!("ratio: {:.2}", path.div_duration_f64(writes));
}
