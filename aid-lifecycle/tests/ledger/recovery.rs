//! Each row of AID-Guard's Table II, on every store, and the edges of recovery.

use aid_lifecycle::*;

use crate::{bank::*, rig::*};

on_stores!(
    memory,
    a_committed_effect_gives_its_exact_result_and_evidence,
    a_lost_response_is_recovered_from_the_provider,
    a_fence_allows_release_and_stops_a_late_delivery,
    a_fence_allows_exactly_one_successor,
);

/// A refund whose delivery met `fault`.
fn unknown(rig: &Rig, fault: Fault) -> (Capability, LineageId) {
    let capability = rig.issue(&refund("A"));
    rig.bank.fail(fault);
    assert!(matches!(rig.spend(&capability, &refund("A")), Err(Error::Provider { .. })));
    assert_eq!(rig.spent(), 900);
    (capability.clone(), capability.lineage())
}

fn a_committed_effect_gives_its_exact_result_and_evidence(site: &Site) {
    let rig = Rig::on(site.store());
    let bound = rig.boundary.bind(&intent(refund("A")).confirmed_by(key(3).public())).unwrap();
    let capability = granted(rig.boundary.issue(bound.lineage(), &actor(), Some(&bound.confirm(&key(3)))));
    let Status::Done(receipt) = rig.spend(&capability, &refund("A")).unwrap() else { panic!() };

    assert_eq!(done(rig.claim(&capability, &refund("A"))), receipt);
    let retry = rig.boundary.bind(&intent(refund("A"))).unwrap();
    assert_eq!(done(rig.boundary.issue(retry.lineage(), &actor(), None)), receipt);
    assert_eq!((rig.bank.effects(), rig.spent()), (1, 900));

    let text = rig.boundary.bundle(bound.lineage()).unwrap().to_string();
    assert!(!text.contains("refund") && !text.contains("paid"));
    let evidence = text.parse::<Bundle>().unwrap().verify(key(1).public()).unwrap();
    assert_eq!(evidence.effect().as_deref(), Some(receipt.idempotency_key()));
    assert_eq!(rig.ledger.replay(&evidence).unwrap().status(), Status::Done(receipt));
}

fn a_lost_response_is_recovered_from_the_provider(site: &Site) {
    let rig = Rig::on(site.store());
    let (capability, id) = unknown(&rig, Fault::LoseResponse);
    let restarted = Rig::with_bank(site.store(), rig.bank.clone());
    let Status::Done(receipt) = restarted.boundary.redeliver(id).unwrap() else { panic!() };
    assert_eq!(done(restarted.claim(&capability, &refund("A"))), receipt);
    assert_eq!(rig.bank.accounts.lock().deliveries, 1, "recovery asks before it sends");
    assert_eq!(rig.spent(), 900);
}

fn a_fence_allows_release_and_stops_a_late_delivery(site: &Site) {
    let rig = Rig::on(site.store());
    let (_, id) = unknown(&rig, Fault::DelayRequest);
    assert_eq!(rig.boundary.recover(id).unwrap(), Status::Unknown);
    assert_eq!((rig.boundary.fence(id).unwrap(), rig.spent()), (Status::Fenced, 900));
    rig.ledger.release(id).unwrap();
    assert_eq!(rig.bank.arrive_late(), [Outcome::NoEffect]);
    assert_eq!((rig.bank.effects(), rig.spent()), (0, 0));
    assert_eq!(refusal(rig.boundary.succeed(id)).1, Reason::NotFenced);
}

fn a_fence_allows_exactly_one_successor(site: &Site) {
    let rig = Rig::on(site.store());
    let (predecessor, id) = unknown(&rig, Fault::DelayRequest);
    let stale_listing = rig.ledger.lineage(id).unwrap();
    rig.boundary.fence(id).unwrap();
    let successor = rig.boundary.succeed(id).unwrap();
    assert_eq!(refusal(rig.boundary.succeed(id)).1, Reason::NotFenced);
    assert_eq!(refusal(rig.claim(&predecessor, &refund("A"))).1, Reason::Spent);

    let claim = granted(rig.claim(&successor, &refund("A")));
    assert_eq!(rig.ledger.settle(&stale_listing, Outcome::NoEffect, "dana", "").unwrap(), Status::Unknown);
    assert!(matches!(rig.boundary.commit(claim, &refund("A")), Ok(Status::Done(_))));
    assert_eq!(rig.bank.arrive_late(), [Outcome::NoEffect]);
    assert_eq!((rig.bank.effects(), rig.spent()), (1, 900));
}

#[test]
fn a_successor_has_no_successor() {
    let rig = Rig::new();
    let (_, id) = unknown(&rig, Fault::DelayRequest);
    rig.boundary.fence(id).unwrap();
    let _lost = granted(rig.claim(&rig.boundary.succeed(id).unwrap(), &refund("A")));
    rig.boundary.fence(id).unwrap();
    assert_eq!(refusal(rig.boundary.succeed(id)).1, Reason::SuccessorUsed);
}

#[test]
fn a_redelivery_shares_its_key_with_the_delayed_original() {
    let rig = Rig::new();
    let (_, id) = unknown(&rig, Fault::DelayRequest);
    assert!(matches!(rig.boundary.redeliver(id), Ok(Status::Done(_))));
    rig.bank.arrive_late();
    assert_eq!(rig.bank.effects(), 1);
}

#[test]
fn a_key_near_its_expiry_is_never_sent_again() {
    let rig = Rig::new();
    let (_, id) = unknown(&rig, Fault::DelayRequest);
    rig.clock.advance(KEY_LIFETIME - HOUR);
    assert_eq!(refusal(rig.boundary.redeliver(id)), (Stage::Recover, Reason::KeyExpired));
    assert_eq!((rig.bank.effects(), rig.spent()), (0, 900));
}

#[test]
fn a_decline_releases_at_once_and_says_why() {
    let rig = Rig::new();
    rig.bank.fail(Fault::Decline);
    let capability = rig.issue(&refund("A"));
    let declined = rig.spend(&capability, &refund("A"));
    assert!(matches!(declined, Err(Error::Declined { why, .. }) if why == "no funds"));
    assert_eq!(
        (rig.ledger.lineage(capability.lineage()).unwrap().status(), rig.spent()),
        (Status::Released, 0)
    );
}

#[test]
fn an_unknown_outcome_is_neither_released_nor_succeeded() {
    let rig = Rig::new();
    let (_, id) = unknown(&rig, Fault::DelayRequest);
    assert_eq!(refusal(rig.ledger.release(id)), (Stage::Recover, Reason::NotFenced));
    assert_eq!(refusal(rig.boundary.succeed(id)), (Stage::Recover, Reason::NotFenced));
}
