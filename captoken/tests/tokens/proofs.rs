use std::{sync::Arc, time::Duration};

use captoken::{Call, Error, MemoryReplayGuard, Verified};

use crate::support::*;

fn verified() -> Verified {
    verifier().verify(delegable(&["tool:*"]).as_str(), at(0)).unwrap()
}

fn call() -> Call<'static> {
    Call::new("pay", r#"{"amount":1}"#)
}

fn prove(verified: &Verified, seconds: i64) -> String {
    verified.token().prove(&key(2), call(), at(seconds)).unwrap()
}

#[test]
fn a_proof_binds_the_token_the_tool_and_the_arguments() {
    let (verified, other) = (verified(), verified());
    let proof = prove(&verified, 0);
    for (verified, call) in [
        (&other, call()),
        (&verified, Call::new("refund", r#"{"amount":1}"#)),
        (&verified, Call::new("pay", r#"{"amount":9}"#)),
        (&verified, Call::new("pay{", r#""amount":1}"#)),
    ] {
        assert!(matches!(verified.check_proof(&proof, call, at(0)), Err(Error::ProofMismatch)));
    }
    verified.check_proof(&proof, call(), at(0)).unwrap();
}

#[test]
fn of_many_uses_of_one_proof_one_passes() {
    let verified = verified();
    let proof = prove(&verified, 0);
    let answers = std::thread::scope(|scope| {
        [(); 8]
            .map(|()| scope.spawn(|| verified.check_proof(&proof, call(), at(0))))
            .map(|run| run.join().unwrap())
    });
    assert_eq!(answers.iter().filter(|answer| answer.is_ok()).count(), 1);
    assert_eq!(answers.iter().filter(|answer| matches!(answer, Err(Error::Replayed))).count(), 7);
    verified.check_proof(&prove(&verified, 0), call(), at(0)).expect("a new proof of the same call");
}

#[test]
fn a_proof_lasts_a_minute_and_no_longer_than_its_token() {
    let verified = verified();
    let check = |made, used| verified.check_proof(&prove(&verified, made), call(), at(used));
    assert!(check(100, 95).is_ok() && check(100, 164).is_ok());
    assert!(matches!((check(100, 94), check(100, 165)), (Err(Error::StaleProof), Err(Error::StaleProof))));
    assert!(matches!(check(3700, 3700), Err(Error::Expired { .. })));
}

#[test]
fn a_child_cannot_act_as_its_parent_by_cutting_the_chain() {
    let child = verified().delegate(&key(2), &grant(3, &["tool:a"]), at(0)).unwrap();
    let parent = verifier().verify(child.token().as_str().split('~').next().unwrap(), at(0)).unwrap();
    let proof = child.token().prove(&key(3), call(), at(0)).unwrap();
    assert!(matches!(parent.check_proof(&proof, call(), at(0)), Err(Error::NotHolder { .. })));
    assert!(matches!(parent.check_holder(&key(3)), Err(Error::NotHolder { .. })));
    child.check_holder(&key(3)).unwrap();
}

#[test]
fn a_full_guard_refuses_then_recovers_and_a_clock_set_back_revives_nothing() {
    let verifier = builder().replay_guard(Arc::new(MemoryReplayGuard::with_capacity(1))).build().unwrap();
    let verified = verifier.verify(delegable(&[]).as_str(), at(0)).unwrap();
    let first = prove(&verified, 0);
    verified.check_proof(&first, call(), at(0)).unwrap();
    assert!(refusal(verified.check_proof(&prove(&verified, 1), call(), at(1))).contains("guard is full"));
    verified.check_proof(&prove(&verified, 360), call(), at(360)).unwrap();
    assert!(matches!(verified.check_proof(&first, call(), at(0)), Err(Error::Replayed)));
}

#[test]
fn verifiers_that_share_a_guard_share_its_memory_whatever_their_skew() {
    let (guard, token) = (Arc::new(MemoryReplayGuard::default()), delegable(&[]));
    let [strict, lax] = [0, 300].map(|skew| {
        let verifier = builder().skew(Duration::from_secs(skew)).replay_guard(guard.clone()).build().unwrap();
        verifier.verify(token.as_str(), at(0)).unwrap()
    });
    let proof = prove(&strict, 0);
    strict.check_proof(&proof, call(), at(0)).unwrap();
    assert!(matches!(lax.check_proof(&proof, call(), at(359)), Err(Error::Replayed)));
}
