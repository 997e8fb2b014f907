use std::time::SystemTime;

use agent_authz::{
    Delegation, EffectStatus, Error, Evidence,
    audit::{Notary, SigningKey},
    lifecycle::{self, Bundle, LineageId},
};

use crate::{faults::Fault, shop::*};

fn verify(text: &str) -> Result<Evidence, Error> {
    Evidence::verify(text.parse::<Bundle>()?, key().did())
}

fn commit(process: &Process, order: &str) -> LineageId {
    let permit = process.approved(refund(order)).permit();
    let effect = permit.effect().unwrap();
    permit.commit().unwrap();
    effect
}

fn story(evidence: &Evidence) -> Vec<String> {
    let step = |entry: &agent_authz::audit::Entry| {
        format!("{} {} by {}", entry.event(), entry.outcome(), entry.decided_by())
    };
    evidence.entries().iter().map(step).collect()
}

#[test]
fn evidence_shows_who_approved_what_and_how_it_ended() {
    let process = Shop::new(ALL, "ask = ['tool:refund']").start();
    let effect = process.lose(refund("A"), Fault::AnswerLost);
    let now = || verify(&process.evidence(effect, &key()).unwrap().to_string()).unwrap();
    assert_eq!(now().status(), EffectStatus::Unknown);

    process.check(refund("A")).receipt();
    let evidence = now();
    assert_eq!((evidence.effect(), evidence.status()), (effect, EffectStatus::Done));
    assert_eq!(story(&evidence), ["resolve allow by ana", "commit unknown by ", "finish ok by a lookup"]);
    assert_eq!(evidence.entries()[0].arguments().unwrap().text(), r#"{"cents":900,"order":"A"}"#);
    assert_eq!(evidence.history().witness().unwrap(), "provider");
}

#[test]
fn no_changed_byte_and_no_other_key_verifies() {
    let process = Shop::new(ALL, "").start();
    let bundle = process.evidence(commit(&process, "A"), &key()).unwrap();
    assert!(Evidence::verify(bundle.clone(), SigningKey::from_seed(&[2; 32]).did()).is_err());
    let text = bundle.to_string();
    for place in (0..text.len()).step_by(7) {
        let mut bytes = text.clone().into_bytes();
        bytes[place] ^= 1;
        let changed = String::from_utf8(bytes).unwrap();
        assert!(verify(&changed).is_err() || changed.parse::<Bundle>().unwrap() == bundle, "byte {place}");
    }
}

#[test]
fn even_the_signer_cannot_tie_an_effect_to_other_entries() {
    let process = Shop::new(ALL, "").start();
    let [one, other] = ["A", "B"].map(|order| commit(&process, order));
    let entries = |effect| {
        verify(&process.evidence(effect, &key()).unwrap().to_string())
            .unwrap()
            .history()
            .attachments()
            .to_vec()
    };
    for (attachments, why) in [
        (vec![], "no journal entry that permitted"),
        (entries(other), "about something else"),
        (entries(one)[..1].to_vec(), "no journal entry with the effect's result"),
        (vec![entries(one)[0].replace("900", "100")], "does not match its hash"),
    ] {
        let signer = lifecycle::SigningKey::from_seed(key().expose_seed());
        let forged = process.ledger().lineage(one).unwrap().bundle(&signer, attachments);
        let error = verify(&forged.to_string()).unwrap_err().to_string();
        assert!(error.contains(why), "{error}");
    }
}

#[test]
fn the_entries_of_a_sub_agent_and_of_an_operator_are_found() {
    let process = Shop::new(NONE, "").start();
    let child = process.delegate(Delegation::to("clerk"), "Refund it.").unwrap();
    process.line.faults.cue("deliver", Fault::Refused);
    let permit = child.check(refund("A")).permit();
    let effect = permit.effect().unwrap();
    permit.commit().unwrap();
    process
        .session("operator")
        .unwrap()
        .settle_effect(effect, lifecycle::Outcome::NoEffect, "ana", "")
        .unwrap();
    let evidence = verify(&process.evidence(effect, &key()).unwrap().to_string()).unwrap();
    assert_eq!((evidence.status(), evidence.entries()[0].chain()), (EffectStatus::NoEffect, "session/clerk"));
    assert!(story(&evidence).contains(&"settle no effect by ana".into()), "{:?}", story(&evidence));
}

#[test]
fn evidence_that_was_pruned_away_is_an_error() {
    let shop = Shop::new(ALL, "");
    let (process, store) = (shop.start(), shop.disk.store().clone());
    let effect = commit(&process, "A");
    agent_authz::snapshot(store.clone(), SystemTime::now()).unwrap();
    Notary::new(store, key()).prune(SystemTime::now(), SystemTime::now()).unwrap();
    assert!(process.evidence(effect, &key()).unwrap_err().to_string().ends_with("is no longer in the store"));
}
