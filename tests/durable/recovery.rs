//! Each way in which a lost effect is settled, for a provider and for a tool's own lookup alike.

use std::time::Duration;

use agent_authz::{Action, EffectStatus::*, Label, Mark, Outcome, lifecycle};
use serde_json::json;

use crate::{
    bank::{Abilities, DAY},
    commits::token,
    faults::Fault,
    shop::*,
};

const ASKS: &str = "ask = ['tool:refund', 'tool:ship']";

fn calls() -> [Action; 2] {
    [refund("A"), ship("A")]
}

#[test]
fn an_effect_whose_answer_was_lost_is_found_by_its_retry() {
    for call in calls() {
        let shop = Shop::new(Abilities { looks_up: true, ..NONE }, ASKS);
        let process = shop.start();
        let effect = process.lose(call.clone(), Fault::AnswerLost);
        let receipt = process.check(call).receipt();
        assert!(
            receipt.seen().to_string().contains(&format!("re_{effect}-1"))
                && receipt.seen().label().has(&Mark::Untrusted)
        );
        assert_eq!(shop.bank.payments_for("A"), 1);
    }
}

#[test]
fn a_request_that_a_crash_cut_off_is_sent_again_under_its_key() {
    for (call, fault) in
        calls().into_iter().flat_map(|call| [(call.clone(), Fault::CrashBefore), (call, Fault::CrashAfter)])
    {
        let shop = Shop::new(Abilities { keeps_keys: true, ..NONE }, ASKS);
        let effect = shop.start().lose(call.clone(), fault);
        let restarted = shop.start();
        assert_eq!(restarted.recover_one(), (Done, "by a redelivery".into()));
        assert_eq!(restarted.check(call).receipt().effect(), effect);
        assert_eq!(shop.bank.payments_for("A"), 1);
    }
}

#[test]
fn a_request_that_is_still_on_its_way_is_fenced_and_its_retry_runs_on_the_same_approval() {
    for call in calls() {
        let shop = Shop::new(Abilities { fences: true, ..NONE }, ASKS);
        let process = shop.start();
        process.lose(call.clone(), Fault::Delayed);
        assert_eq!(process.carry_out(process.check(call).permit()), Done);
        shop.bank.let_delayed_requests_arrive();
        assert_eq!(shop.bank.payments_for("A"), 1);
    }
}

#[test]
fn finding_nothing_is_not_taken_for_a_fence() {
    for call in calls() {
        let shop = Shop::new(Abilities { looks_up: true, ..NONE }, "");
        let process = shop.start();
        process.lose(call.clone(), Fault::Delayed);
        assert!(process.check(call.clone()).denial().for_model().contains("its outcome is unknown"));
        let (status, note) = process.recover_one();
        assert!(
            status == Unknown && note.starts_with("a lookup: nothing was found; a redelivery:"),
            "{note}"
        );
        shop.bank.let_delayed_requests_arrive();
        process.check(call).receipt();
    }
}

#[test]
fn a_key_that_may_be_forgotten_is_not_sent_again() {
    for call in calls() {
        let shop = Shop::new(Abilities { keeps_keys: true, ..NONE }, "");
        let effect = shop.start().lose(call.clone(), Fault::AnswerLost);
        shop.wait(DAY);
        shop.bank.books(|books| books.keys.clear());
        let process = shop.start();
        assert!(process.recover_one().1.contains("too old"));
        process.settle_effect(effect, lifecycle::Outcome::Done("re_1".into()), "ana", "").unwrap();
        assert_eq!(
            (process.check(call).receipt().seen().to_string(), shop.bank.payments_for("A")),
            ("re_1".into(), 1)
        );
        assert_eq!(shop.disk.store().get("open effects", &format!("call/{effect}")).unwrap(), None);
    }
}

#[test]
fn a_permit_that_a_crash_kept_from_its_commit_is_withdrawn_and_keeps_its_approval() {
    let shop = Shop::new(ALL, ASKS);
    let crashed = shop.start();
    let permit = crashed.approved(refund("A")).permit();
    let restarted = shop.start();
    assert_eq!(restarted.recover_one(), (NoEffect, "it was never sent".into()));
    // It was only slow.
    assert_eq!(permit.commit().unwrap().status(), NoEffect);
    assert_eq!(restarted.carry_out(restarted.check(refund("A")).permit()), Done);
    assert_eq!(shop.bank.payments_for("A"), 1);
}

#[test]
fn a_retry_recovers_a_silent_process_only_once_its_reservation_would_have_expired() {
    let shop = Shop::new(ALL, "");
    shop.start().lose(refund("A"), Fault::CrashAfter);
    let restarted = shop.start();
    assert!(restarted.check(refund("A")).denial().for_model().contains("or that process has ended"));
    shop.wait(Duration::from_mins(5));
    restarted.check(refund("A")).receipt();
}

#[test]
fn nothing_is_sent_again_that_may_no_longer_run() {
    let revoked = token(DAY);
    type Change<'a> = &'a dyn Fn(&mut Shop);
    let changes: [(&str, Change<'_>); 4] = [
        ("paused", &|shop| shop.start().pause().unwrap()),
        ("revoked", &|shop| shop.start().revoke(revoked.token().leaf().id()).unwrap()),
        ("it is denied", &|shop| shop.policy = policy(shop.bank.abilities, "deny = ['tool:refund']")),
        ("may not go there", &|shop| drop(shop.start().observe(Label::from_iter([Mark::Secret]), "a key"))),
    ];
    for (why, change) in changes {
        let rules = "forbid = [{ labels = 'secret', to = 'tool:refund' }]";
        let mut shop = Shop::new(Abilities { keeps_keys: true, ..NONE }, rules);
        let process = shop.start();
        process.line.faults.cue("deliver", Fault::Refused);
        process.with_token(&revoked).unwrap().check(refund("A")).permit().commit().unwrap();
        change(&mut shop);
        let (status, note) = shop.start().recover_one();
        assert!(status == Unknown && note.contains(why) && shop.bank.payments_for("A") == 0, "{note}");
    }
}

#[test]
fn the_untrusted_text_of_its_own_failure_does_not_keep_a_call_from_being_sent_again() {
    let shop = Shop::new(Abilities { keeps_keys: true, ..NONE }, "tainted_writes = 'approve'");
    let process = shop.start();
    process.lose(ship("A"), Fault::Refused);
    assert_eq!(process.explain(ship("B")).verdict().as_str(), "ask");
    process.check(ship("A")).receipt();
}

#[test]
fn a_recovered_call_establishes_its_facts() {
    let shop = Shop::new(ALL, "require = [{ before = 'tool:notify', passed = 'tool:refund' }]");
    let (process, notify) = (shop.start(), || Action::new("notify", json!({})));
    process.lose(refund("A"), Fault::AnswerLost);
    process.check(notify()).denial();
    assert_eq!(shop.start().recover_one(), (Done, "by a lookup".into()));
    process.check(notify()).permit().finish(Outcome::ok("")).unwrap();
}

#[test]
fn recovery_asks_no_other_account() {
    let mut shop = Shop::new(ALL, "");
    shop.start().lose(refund("A"), Fault::AnswerLost);
    shop.bank.row = "another".into();
    assert_eq!(
        shop.start().recover_one(),
        (Unknown, "the ledger failed: the provider's account is not the one bound at the claim".into())
    );
    assert_eq!(shop.bank.payments_for("A"), 0);
}
