//! One factor changed at a time. Each is refused at its stage, and the provider sees nothing new.

use std::{fmt::Debug, sync::Arc};

use aid_lifecycle::{Reason::*, *};

use crate::{bank::*, rig::*};

#[track_caller]
fn assert_stopped<T: Debug>(rig: &Rig, result: Result<T, Error>, stage: Stage, reason: Reason) {
    assert_eq!((refusal(result), rig.bank.accounts.lock().deliveries), ((stage, reason), 0));
}

#[track_caller]
fn assert_claim_stopped(actor: Actor, request: Request, holder: &SigningKey, reason: Reason) {
    let rig = Rig::new();
    let capability = rig.issue(&refund("A"));
    assert_stopped(
        &rig,
        rig.boundary.claim(&capability.invoke(actor, request, holder)),
        Stage::Claim,
        reason,
    );
    assert!(
        matches!(rig.spend(&capability, &refund("A")), Ok(Status::Done(_))),
        "the honest call still works"
    );
}

/// Makes a change after H1, after H2 and after H3, each on a new ledger.
fn assert_stopped_at_each_later_stage(change: impl Fn(&Rig), reason: &Reason) {
    let rig = Rig::new();
    let bound = rig.boundary.bind(&intent(refund("A"))).unwrap();
    change(&rig);
    assert_stopped(&rig, rig.boundary.issue(bound.lineage(), &actor(), None), Stage::Reserve, reason.clone());

    let rig = Rig::new();
    let capability = rig.issue(&refund("A"));
    change(&rig);
    assert_stopped(&rig, rig.claim(&capability, &refund("A")), Stage::Claim, reason.clone());

    let rig = Rig::new();
    let claim = granted(rig.claim(&rig.issue(&refund("A")), &refund("A")));
    change(&rig);
    assert_stopped(&rig, rig.boundary.commit(claim, &refund("A")), Stage::Commit, reason.clone());
    assert_eq!(rig.spent(), 0);
}

#[test]
fn policy() {
    let rig = Rig::new();
    rig.ledger.enter_epoch("v2").unwrap();
    assert_stopped(&rig, rig.boundary.bind(&intent(refund("A")).policy("v1")), Stage::Bind, PolicyChanged);
    rig.run(&intent(refund("A")).policy("v2"));
}

#[test]
fn confirmation() {
    let rig = Rig::new();
    let guarded = intent(refund("A")).confirmed_by(key(3).public());
    let [bound, twin] = [(); 2].map(|()| rig.boundary.bind(&guarded).unwrap());
    let issue = |given: Option<Confirmation>| rig.boundary.issue(bound.lineage(), &actor(), given.as_ref());
    for wrong in [None, Some(bound.confirm(&HOLDER)), Some(twin.confirm(&key(3)))] {
        assert_stopped(&rig, issue(wrong), Stage::Reserve, Unconfirmed);
    }
    assert_stopped(&rig, rig.ledger.reserve(&guarded), Stage::Reserve, Unconfirmed);
    granted(issue(Some(bound.confirm(&key(3)))));
    assert_stopped(&rig, issue(Some(bound.confirm(&key(3)))), Stage::Reserve, Spent);
}

#[test]
fn actor_at_issue() {
    let rig = Rig::new();
    let id = rig.boundary.bind(&intent(refund("A"))).unwrap().lineage();
    assert_stopped(
        &rig,
        rig.boundary.issue(id, &Actor::new("other", "s1"), None),
        Stage::Reserve,
        ActorChanged,
    );
}

#[test]
fn actor_at_claim() {
    assert_claim_stopped(
        Actor::new("other", "s1").holding(HOLDER.public()),
        refund("A"),
        &HOLDER,
        ActorChanged,
    );
}

#[test]
fn session() {
    assert_claim_stopped(
        Actor::new("bot", "s2").holding(HOLDER.public()),
        refund("A"),
        &HOLDER,
        ActorChanged,
    );
}

#[test]
fn holder_key() {
    assert_claim_stopped(actor(), refund("A"), &key(9), BadProof);
    assert_claim_stopped(actor().holding(key(9).public()), refund("A"), &key(9), ActorChanged);
}

#[test]
fn request_at_claim() {
    assert_claim_stopped(actor(), refund("B"), &HOLDER, RequestChanged);
}

#[test]
fn provider_scope() {
    assert_claim_stopped(actor(), refund("A").via("another bank"), &HOLDER, RequestChanged);
    let (rig, request) = (Rig::new(), refund("A").via("nobody"));
    assert_stopped(
        &rig,
        rig.claim(&rig.issue(&request), &request),
        Stage::Claim,
        NoSuchProvider("nobody".into()),
    );
}

#[test]
fn capability_signer() {
    let rig = Rig::new();
    let impostor = Boundary::new(rig.ledger.clone(), key(9));
    let id = impostor.bind(&intent(refund("A"))).unwrap().lineage();
    let capability = granted(impostor.issue(id, &actor(), None));
    assert_stopped(&rig, rig.claim(&capability, &refund("A")), Stage::Claim, BadSignature);
}

#[test]
fn capability_replay() {
    let rig = Rig::new();
    let capability = rig.issue(&refund("A"));
    let _first = granted(rig.claim(&capability, &refund("A")));
    assert_stopped(&rig, rig.claim(&capability, &refund("A")), Stage::Claim, Spent);
}

#[test]
fn epoch() {
    assert_stopped_at_each_later_stage(|rig| rig.ledger.enter_epoch("").unwrap(), &EpochChanged);
}

#[test]
fn time() {
    assert_stopped_at_each_later_stage(|rig| rig.clock.advance(HOUR), &Expired);
}

#[test]
fn request_at_commit() {
    let rig = Rig::new();
    let claim = granted(rig.claim(&rig.issue(&refund("A")), &refund("A")));
    assert_stopped(&rig, rig.boundary.commit(claim, &refund("B")), Stage::Commit, RequestChanged);
}

#[test]
fn credential() {
    let rig = Rig::new();
    let claim = granted(rig.claim(&rig.issue(&refund("A")), &refund("A")));
    let other = Arc::new(Bank { account: "another account", ..Bank::default() });
    let swapped = rig.boundary.clone().with_provider("bank", other.clone());
    assert_stopped(&rig, swapped.fence(claim.lineage()), Stage::Recover, AccountChanged);
    assert_stopped(&rig, swapped.commit(claim, &refund("A")), Stage::Commit, AccountChanged);
    assert_eq!(other.effects(), 0);
}

#[test]
fn provider_state() {
    let (rig, request) = (Rig::new(), refund("A").expecting("captured"));
    rig.bank.accounts.lock().state = "disputed".into();
    assert_stopped(&rig, rig.spend(&rig.issue(&request), &request), Stage::Commit, StateChanged);
    rig.bank.accounts.lock().state = "captured".into();
    assert!(matches!(rig.spend(&rig.issue(&request), &request), Ok(Status::Done(_))));
}

#[test]
fn outcome() {
    let rig = Rig::new();
    rig.bank.fail(Fault::CrossAnswer);
    assert_eq!(refusal(rig.spend(&rig.issue(&refund("A")), &refund("A"))), (Stage::Settle, ForeignOutcome));
    assert_eq!((rig.bank.effects(), rig.spent()), (1, 900));
}

#[test]
fn evidence_and_stored_record() {
    let store = Arc::new(MemoryStore::new());
    let rig = Rig::on(store.clone());
    let id = rig.run(&intent(refund("A")));
    let bundle = rig.boundary.bundle(id).unwrap();
    let changed: Bundle = bundle.to_string().replace("claimant", "provider").parse().unwrap();
    assert_stopped(&rig, changed.verify(key(1).public()), Stage::Evidence, BadSignature);
    assert_stopped(&rig, bundle.clone().verify(key(9).public()), Stage::Evidence, BadSignature);

    let edit = |from: &str, to: &str| {
        let key = format!("lineage/{id}");
        store
            .transact(Box::new(|view| {
                Ok([(key.clone(), view.get(&key)?.map(|row| row.replace(from, to)))].into())
            }))
            .unwrap();
    };
    let evidence = bundle.verify(key(1).public()).unwrap();
    for (honest, forged) in [(r#""ok""#, r#""forged""#), ("refund", "payout"), (r#""bot""#, r#""other""#)] {
        edit(honest, forged);
        assert_stopped(&rig, rig.ledger.replay(&evidence), Stage::Evidence, EvidenceMismatch);
        edit(forged, honest);
        rig.ledger.replay(&evidence).unwrap();
    }
    // Even the boundary's signature cannot make an illegal history verify.
    edit(r#""step_up":false"#, r#""step_up":true"#);
    let illegal = rig.boundary.bundle(id).unwrap();
    assert_stopped(&rig, illegal.verify(key(1).public()), Stage::Evidence, Unconfirmed);
}
