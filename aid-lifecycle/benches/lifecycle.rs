//! The successful path on SQLite, against its floor: four bare synced writes, two signatures and two verifications.
//! The two take turns, because the cost of a sync drifts.
#![expect(clippy::unwrap_used, clippy::panic, reason = "a benchmark")]

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use aid_lifecycle::*;
use ed25519_dalek::Signer;
use serde_json::json;

const ROUNDS: usize = 2000;

/// Takes no time, so that only the ledger is measured.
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
        Ok(Attestation::new(delivery.idempotency_key(), Outcome::Done("re_1".into())))
    }

    fn lookup(&self, _: &Delivery<'_>) -> Result<Option<Attestation>, BoxError> {
        Err("not measured".into())
    }

    fn fence(&self, _: &Delivery<'_>) -> Result<Attestation, BoxError> {
        Err("not measured".into())
    }
}

fn granted<T>(admission: Result<Admission<T>, Error>) -> T {
    let Admission::Granted(leave) = admission.unwrap() else { panic!("each order is new") };
    leave
}

fn main() {
    let dir = tempfile::tempdir().unwrap();
    let key = SigningKey::from_seed(&[1; 32]);
    let ledger = Ledger::open(Arc::new(SqliteStore::open(dir.path().join("ledger.db")).unwrap())).unwrap();
    let boundary = Boundary::new(ledger, key.clone()).with_provider("bank", Arc::new(Obliging));
    let actor = Actor::new("bot", "s1").holding(key.public());
    let bare = rusqlite::Connection::open(dir.path().join("bare.db")).unwrap();
    bare.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE t (body)")
        .unwrap();

    let protocol = |order| {
        let request = Request::new("refund", json!({"order": order, "cents": 900})).via("bank");
        let intent = Intent::new(actor.clone(), request.clone()).once(Once::in_scope("s1"));
        let bound = boundary.bind(&intent.charge(Quota::new("cents", u64::MAX), 900)).unwrap();
        let capability = granted(boundary.issue(bound.lineage(), &actor, None));
        let claim = granted(boundary.claim(&capability.invoke(actor.clone(), request.clone(), &key)));
        assert!(matches!(boundary.commit(claim, &request), Ok(Status::Done(_))));
    };
    let writes = |_| {
        (0..4).for_each(|_| {
            _ = bare.prepare_cached("INSERT INTO t VALUES (?1)").unwrap().execute([[0u8; 1024]]).unwrap()
        })
    };
    let bare = ed25519_dalek::SigningKey::from_bytes(key.expose_seed());
    let signatures = |_| (0..2).for_each(|_| bare.verify_strict(&[0; 200], &bare.sign(&[0; 200])).unwrap());

    let mut arms = [&protocol as &dyn Fn(usize), &writes, &signatures].map(|arm| (arm, Vec::new()));
    for round in 0..ROUNDS {
        for (arm, times) in &mut arms {
            let start = Instant::now();
            arm(round);
            times.push(start.elapsed());
        }
    }
    let [protocol, writes, signatures] = arms.map(|(_, mut times)| *times.select_nth_unstable(ROUNDS / 2).1);
    println!("medians: protocol {protocol:.2?}, four bare writes {writes:.2?}, signatures {signatures:.2?}");
    println!("protocol / (writes + signatures) = {:.2}", protocol.div_duration_f64(writes + signatures));
    println!(
        "(protocol - signatures) / writes = {:.2}",
        protocol.saturating_sub(signatures).div_duration_f64(writes)
    );
}
