//! What a workflow engine stores and sends, and the answers that come back.

use agent_authz::{Action, Answer, Denial, Error, Outcome, ReasonKind::*, Request};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{from_value, json, to_value};

use crate::support::*;

const REFUNDS: &str =
    "ask = ['tool:refund']\ndeny = [{ match = 'tool:refund', when = { arg = 'cents', min = 900 } }]";

fn stored<T: Serialize + DeserializeOwned>(value: &T) -> T {
    serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap()
}

fn refund(cents: u32) -> Action {
    call("refund", json!({"cents": cents}))
}

#[test]
fn actions_outcomes_and_answers_have_plain_forms() {
    let action = json!({"tool": "bash", "args": {"command": "id"}, "id": "c1", "cwd": "src"});
    assert_eq!(to_value(sh("id").id("c1").cwd("src")).unwrap(), action);
    assert_eq!(from_value::<Action>(action).unwrap(), sh("id").id("c1").cwd("src"));
    assert_eq!(
        to_value(Outcome::no_effect("no")).unwrap(),
        json!({"status": "no_effect", "output": [{"text": "no"}]})
    );
    for outcome in
        [Outcome::ok("a").and(json!([1])), Outcome::failed(""), Outcome::no_effect(""), Outcome::unknown()]
    {
        assert_eq!(stored(&outcome), outcome);
    }
    let answer = json!({"choice": "once", "by": "Ann", "message": "Less.", "args": {"cents": 5}});
    let expected = Answer::once().by("Ann").message("Less.").with_args(json!({"cents": 5}));
    assert_eq!(from_value::<Answer>(answer).unwrap(), expected);
    assert!(from_value::<Answer>(json!({"choice": "once", "arguments": {}})).is_err());
}

#[test]
fn a_request_and_a_denial_come_back_as_they_were() {
    let authz = builder(&policy(REFUNDS)).clock(Clock::default().reader()).session("chat").build().unwrap();
    let request = authz.check(fetch("https://a.example").id("c1")).request();
    let json = to_value(&request).unwrap();
    assert_eq!(json["expires_at"], "2027-01-15T08:15:00Z");
    assert_eq!(json["expires"]["secs_since_epoch"], 1_800_000_900);
    let back: Request = stored(&request);
    assert_eq!((back.session_id(), back.call_id(), back.expires()), ("chat", Some("c1"), request.expires()));
    assert_eq!((back.for_model(), back.offers()), (request.for_model(), request.offers()));
    drop(authz.resolve(back.id(), stored(&back.offers()[0].accept())).permit());
    authz.allows(fetch("https://a.example/b"));

    let denial = authz.check(refund(900)).denial();
    assert_eq!(stored::<Denial>(&denial).for_model(), denial.for_model());
}

#[test]
fn nothing_that_is_deserialized_changes_what_runs() {
    let authz = guard(REFUNDS);
    let mut forged = to_value(authz.check(refund(5)).request()).unwrap();
    forged["args"]["cents"] = 899.into();
    let forged: Request = from_value(forged).unwrap();
    assert_eq!(authz.resolve(forged.id(), Answer::once()).permit().args()["cents"], 5);

    let request = authz.check(fetch("https://a.example")).request();
    let answer: Answer = from_value(json!({"choice": {"adopt": ["workspace", ["net:*"]]}})).unwrap();
    assert!(
        authz.resolve(request.id(), answer.clone()).denial().for_model().contains("does not make that offer")
    );
    assert!(matches!(authz.answer(request.id(), answer), Err(Error::BadAnswer(_))));
    assert!(authz.lasting_approvals().unwrap().is_empty());
    assert_eq!(authz.open_requests().unwrap().len(), 1);
}

#[test]
fn a_repeated_call_joins_its_ask_and_one_answer_ends_both() {
    let stores = Stores::default();
    let open = || stores.open(&policy(REFUNDS));
    let [first, again, other] = [5, 5, 6].map(|cents| open().check(refund(cents)).request());
    assert!(first.id() == again.id() && first.id() != other.id());
    assert_eq!(open().open_requests().unwrap().len(), 2);
    open().resolve(first.id(), Answer::refuse()).denial();
    open().resolve(again.id(), Answer::once()).denial();
    assert_ne!(open().check(refund(5)).request().id(), first.id());
}

#[test]
fn a_message_reaches_the_model_with_the_refusal_or_the_result() {
    let authz = guard(REFUNDS);
    let answered = |answer: Answer| {
        authz.resolve(authz.check(refund(5)).request().id(), answer.message("Use a coupon."))
    };
    assert!(
        stored(&answered(Answer::refuse()).denial()).for_model().ends_with("\nThe user says: Use a coupon.")
    );
    let ticket = answered(Answer::once()).permit().detach().unwrap();
    let seen = authz.reattach(&ticket).unwrap().finish(Outcome::ok("done")).unwrap();
    assert_eq!(seen.to_string(), "done\nThe user says: Use a coupon.");

    let request = authz.check(refund(5)).request();
    assert!(matches!(authz.answer(request.id(), Answer::refuse().message("No.")), Err(Error::BadAnswer(_))));
}

#[test]
fn edited_arguments_are_judged_anew() {
    let authz = guard(REFUNDS);
    let edit =
        |action, args| authz.resolve(authz.check(action).request().id(), Answer::once().with_args(args));
    let permit = edit(refund(500), json!({"cents": 50})).permit();
    assert_eq!(permit.args()["cents"], 50);
    let seen = permit.finish(Outcome::ok("done")).unwrap();
    assert_eq!(seen.to_string(), "done\nThe user changed the arguments to {\"cents\":50}.");

    assert_eq!(edit(refund(500), json!({"cents": 950})).denial().reasons()[0].kind(), Rule);
    assert!(authz.open_requests().unwrap().is_empty());
    let unshown = edit(fetch("https://a.example"), json!({"url": "https://b.example"})).request();
    assert!(unshown.to_string().contains("b.example"));
    let seen = authz.resolve(unshown.id(), Answer::once()).permit().finish(Outcome::ok("")).unwrap();
    assert!(seen.to_string().contains("The user changed the arguments"), "{seen}");
    authz.asks(refund(50), Rule);
}
