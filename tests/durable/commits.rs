//! A permit that commits through a provider, and all that is checked again first.

use std::time::{Duration, SystemTime};

use agent_authz::{
    Action, Answer, Authorizer, Decision, EffectStatus, Error, Label, Mark, Outcome, Permit, Policy,
    ReasonKind,
    token::{Grant, SigningKey, Token, Verified, Verifier},
};
use serde_json::json;

use crate::{bank, shop::*};

#[track_caller]
fn assert_stopped(shop: &Shop, permit: Permit, why: &str) {
    let committed = permit.commit().unwrap();
    let text = committed.seen().to_string();
    assert!(
        committed.status() == EffectStatus::NoEffect
            && text.starts_with("Nothing was sent.")
            && text.contains(why),
        "{text}"
    );
    assert_eq!((shop.bank.payments_for("A"), shop.start().recover().unwrap().len()), (0, 0));
}

pub(crate) fn token(lifetime: Duration) -> Verified {
    let key = SigningKey::from_seed(&[7; 32]);
    let grant = Grant::to(key.did()).may_do(["tool:*".parse().unwrap()]).lifetime(lifetime);
    let token = Token::mint(&key, &grant, SystemTime::now()).unwrap();
    Verifier::builder([key.did()]).build().unwrap().verify(token.as_str(), SystemTime::now()).unwrap()
}

#[test]
fn an_approved_call_is_committed_once_and_its_result_is_labelled() {
    let shop = Shop::new(ALL, "ask = ['tool:refund']");
    let process = shop.start();
    let permit = process.approved(refund("A")).permit();
    let key = format!("{}-1", permit.effect().unwrap());
    assert!(permit.needs_commit() && permit.idempotency_key().is_none());
    assert_eq!(shop.bank.payments_for("A"), 0);

    let committed = permit.commit().unwrap();
    assert_eq!(
        (committed.status(), committed.seen().to_string()),
        (EffectStatus::Done, bank::result(&key).to_string())
    );
    assert!(process.label().unwrap().has(&Mark::Untrusted));
    assert_eq!(shop.start().check(refund("A")).receipt().seen(), committed.seen());
    assert_eq!(shop.bank.payments_for("A"), 1);
    assert_eq!(
        shop.disk.store().get("open effects", &format!("call/{}", key.trim_end_matches("-1"))).unwrap(),
        None
    );
}

#[test]
fn a_declined_call_gives_its_quota_back_and_says_why() {
    let process = Shop::new(ALL, "quota = [{ on = 'tool:refund', limit = 1 }]").start();
    let declined = process.check(refund(bank::CLOSED)).permit().commit().unwrap();
    assert!(
        declined.status() == EffectStatus::NoEffect
            && declined.seen().to_string().ends_with("The account is closed.")
    );
    assert_eq!(process.check(refund("A")).permit().commit().unwrap().status(), EffectStatus::Done);
}

#[test]
fn a_pause_from_another_process_stops_the_commit() {
    let shop = Shop::new(ALL, "");
    let permit = shop.start().check(refund("A")).permit();
    shop.start().pause().unwrap();
    assert_stopped(&shop, permit, "paused");
}

#[test]
fn a_token_that_is_revoked_or_has_expired_stops_the_commit() {
    let (shop, token) = (Shop::new(ALL, ""), token(Duration::from_secs(60)));
    let holder = shop.start().with_token(&token).unwrap();
    let [first, second] = ["A", "B"].map(|order| holder.check(refund(order)).permit());
    shop.wait(Duration::from_secs(120));
    assert!(second.commit().unwrap().seen().to_string().contains("expired"));
    shop.start().revoke(token.token().leaf().id()).unwrap();
    assert_stopped(&shop, first, "revoked");
}

#[test]
fn an_approval_does_not_outlast_its_reservation() {
    let shop = Shop::new(ALL, "ask = ['tool:refund']");
    let permit = shop.start().approved(refund("A")).permit();
    shop.wait(Duration::from_mins(6));
    assert_stopped(&shop, permit, "the approval has expired");
}

#[test]
fn a_lasting_approval_that_is_withdrawn_stops_the_commit() {
    let policy = "version = 1\n[tools.refund]\nonce = true\ndelivery.provider = 'bank.pay_back'";
    let shop = Shop::under(policy.parse().unwrap(), ALL);
    let process = shop.start();
    let Decision::Ask(request) = process.check(refund("B")) else { panic!() };
    process.resolve(request.id(), request.offers()[0].accept()).permit().commit().unwrap();
    let permit = process.check(refund("A")).permit();
    process.withdraw(process.lasting_approvals().unwrap()[0].id(), "ana").unwrap();
    assert_stopped(&shop, permit, "no rule allows it");
}

#[test]
fn a_label_that_arrives_after_the_check_stops_the_commit_though_another_reason_was_approved() {
    let shop = Shop::new(ALL, "ask = ['tool:refund']\nforbid = [{ labels = 'secret', to = 'tool:refund' }]");
    let permit = shop.start().approved(refund("A")).permit();
    shop.start().observe(Label::from_iter([Mark::Secret]), "a key").unwrap();
    assert_stopped(&shop, permit, "`secret` data may not go there");
}

#[test]
fn a_request_that_the_user_takes_back_stops_the_commit() {
    let policy = "version = 1\ndefault = 'allow'\n[provenance]\n[tools.refund]\nverbs = 'refund'\nonce = true\ndelivery.provider = 'bank.pay_back'";
    let shop = Shop::under(policy.parse().unwrap(), ALL);
    let process = shop.start();
    process.user_said("Refund the order.").unwrap();
    process.observe(Label::UNTRUSTED, "a ticket").unwrap();
    let permit = process.check(refund("A")).permit();
    process.user_said("Actually, don't refund it.").unwrap();
    assert_stopped(&shop, permit, "Things have changed");
}

#[test]
fn a_call_is_not_stopped_by_the_fact_that_it_voids_itself() {
    let rule = "require = [{ before = 'tool:refund', passed = 'tool:review', since = 'tool:refund' }]";
    let process = Shop::new(ALL, rule).start();
    process.check(Action::new("review", json!({}))).permit().finish(Outcome::ok("")).unwrap();
    assert_eq!(process.check(refund("A")).permit().commit().unwrap().status(), EffectStatus::Done);
    assert_eq!(process.check(refund("B")).denial().reasons()[0].kind(), ReasonKind::Obligation);
}

#[test]
fn a_change_at_the_provider_stops_the_commit() {
    let shop = Shop::new(ALL, "");
    let (process, top_up) = (shop.start(), |args| Action::new("top_up", args));
    assert_eq!(
        process.check(top_up(json!({"order": "B"}))).denial().reasons()[0].kind(),
        ReasonKind::Malformed
    );
    let stale = process.check(top_up(json!({"order": "B", "paid_so_far": 0}))).permit();
    process.check(refund("B")).permit().commit().unwrap();
    assert_stopped(&shop, stale, "the provider's state is not the approved one");
    process.check(top_up(json!({"order": "B", "paid_so_far": "1"}))).permit().commit().unwrap();
    assert_eq!(shop.bank.payments_for("B"), 2);
}

#[test]
fn a_permit_that_is_dropped_or_detached_is_never_sent() {
    let shop = Shop::new(ALL, "quota = [{ on = 'tool:refund', limit = 1 }]");
    let process = shop.start();
    drop(process.check(refund("A")).permit());
    assert!(matches!(process.check(refund("A")).permit().detach(), Err(Error::NotCommitted)));
    assert!(shop.start().recover().unwrap().is_empty());
    assert_eq!((process.check(refund("A")).as_str(), shop.bank.payments_for("A")), ("allow", 0));
}

#[test]
fn a_caller_who_runs_the_tool_in_place_of_its_provider_is_told_and_nothing_is_sent_again() {
    let shop = Shop::new(ALL, "");
    let process = shop.start();
    assert!(matches!(
        process.check(refund("A")).permit().finish(Outcome::ok("paid")),
        Err(Error::NotCommitted)
    ));
    assert!(process.recover_one().1.contains("an operator must settle it"));
    assert_eq!((process.check(refund("A")).as_str(), shop.bank.payments_for("A")), ("deny", 0));
    assert!(matches!(process.check(ship("B")).permit().commit(), Err(Error::NoProvider)));
}

#[test]
fn a_provider_that_is_not_set_up_denies_before_anyone_is_asked() {
    let builder = || Authorizer::builder(policy(ALL, "ask = ['tool:refund']"));
    let denial = builder().build().unwrap().check(refund("A")).denial();
    assert!(denial.for_model().contains("the provider `bank`, which is not set up"), "{denial}");
    let replay = builder().dangerously_observe_only().build().unwrap();
    assert_eq!(replay.check(refund("A")).permit().verdict().as_str(), "ask");
}

#[test]
fn the_key_argument_is_ours_whatever_the_model_puts_there() {
    let policy =
        "version = 1\ndefault = 'allow'\n[tools.ship]\nonce = true\ndelivery.key_argument = 'request_id'";
    let authz = Authorizer::builder(policy.parse().unwrap()).build().unwrap();
    let with_key = |key| Action::new("ship", json!({"order": "A", "request_id": key}));
    let permit = authz.check(with_key("first")).permit();
    assert_eq!(permit.args(), &json!({"order": "A", "request_id": permit.idempotency_key()}));
    permit.finish(Outcome::ok("shipped")).unwrap();
    authz.check(with_key("second")).receipt();
}

#[test]
fn a_twin_is_told_that_the_effect_is_still_running() {
    let shop = Shop::new(ALL, "");
    let (process, other) = (shop.start(), shop.start());
    for action in [refund("A"), ship("B")] {
        let running = process.check(action.clone()).permit();
        assert!(process.check(action.clone()).denial().for_model().contains("is still running, as"));
        assert!(other.check(action).denial().for_model().contains("still running in another process"));
        assert!(process.recover().unwrap().is_empty());
        assert_eq!(process.carry_out(running), EffectStatus::Done);
    }
}

#[test]
fn a_retry_with_another_amount_is_told_what_differs() {
    let process = Shop::new(ALL, "").start();
    let retry = |args| process.check(Action::new("refund", args)).receipt();
    process.check(refund("A")).permit().commit().unwrap();
    assert!(retry(json!({"order": "A", "cents": "900.0", "note": null})).is_exact());
    for (args, difference) in [
        (json!({"order": "A", "cents": 1}), "differed from this one in `cents`. It returned:\n{"),
        (json!({"order": "A"}), "had an argument that this one lacks"),
    ] {
        let receipt = retry(args);
        assert!(!receipt.is_exact() && receipt.seen().to_string().contains(difference), "{}", receipt.seen());
    }
}

#[test]
fn a_refusal_is_no_approval_that_could_be_given_back() {
    let process = Shop::new(ALL, "ask = ['tool:refund']").start();
    let Decision::Ask(request) = process.check(refund("A")) else { panic!() };
    process.resolve(request.id(), Answer::refuse()).denial();
    assert!(process.recover().unwrap().is_empty());
    assert_eq!(process.check(refund("A")).as_str(), "ask");
}

#[test]
fn a_delivery_table_that_contradicts_itself_is_refused() {
    for (keys, mistake) in [
        ("delivery.provider = 'bank'", "`delivery` needs `once`"),
        ("once = true\ndelivery.provider = 'bank.'", "`provider` is a name"),
        (
            "once = true\ndelivery = { provider = 'bank', key_argument = 'k' }",
            "it takes only `state_argument`",
        ),
        ("once = true\ndelivery.state_argument = 's'", "needs a `provider`"),
        ("once = true\ndelivery.lookup = 'find'", "`lookup` and `found` need each other"),
        ("once = true\ndelivery.lookup_arguments = ['order']", "needs a `lookup` or a `fence`"),
        ("once = true\ndelivery = { lookup = 'pay', found = 'id' }", "that would run it again"),
        ("once = ['k']\ndelivery.key_argument = 'k'", "cannot identify the effect"),
        ("once = true\ndelivery.key_lifetime = 'long'", "not a length of time"),
    ] {
        let error = format!("version = 1\n[tools.pay]\n{keys}").parse::<Policy>().unwrap_err();
        assert!(error.to_string().contains(mistake), "{error}");
    }
}
