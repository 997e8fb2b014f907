//! Refunds, against stripe-stateful-mock and its own idempotency keys.

use std::sync::{Arc, OnceLock};

use agent_authz_providers::Stripe;
use aid_lifecycle::{Reason, Status};
use parking_lot::Mutex;
use serde_json::json;

use crate::{http::*, proxy::Fault, rig::*};

fn mock() -> u16 {
    stand_in("STRIPE_MOCK")
}

fn rig() -> Rig {
    Rig::new(mock(), Stripe::new)
}

fn charge() -> String {
    ask(mock(), "POST", "/v1/charges", "amount=5000&currency=usd&source=tok_visa")["id"]
        .as_str()
        .unwrap()
        .into()
}

fn refund_of(charge: String) -> Case {
    Case {
        request: request("refund", json!({"charge": charge, "amount": 900})),
        effects: Box::new(move || {
            ask(mock(), "GET", &format!("/v1/charges/{charge}"), "")["amount_refunded"].as_u64().unwrap()
                as usize
                / 900
        }),
    }
}

#[test]
#[ignore = "needs stripe-stateful-mock: run under scripts/with-stand-ins"]
fn each_fault_ends_in_one_refund() {
    rig().survives_each_fault("/refunds", || refund_of(charge()));
}

#[test]
#[ignore = "needs stripe-stateful-mock: run under scripts/with-stand-ins"]
fn a_refund_that_is_on_its_way_is_never_called_fenced() {
    let (rig, Case { request, effects }) = (rig(), refund_of(charge()));
    let id = rig.lose(&request, "/refunds", Fault::Delay);
    for _ in ["while its key is live", "and after that"] {
        assert!(cause(rig.boundary.fence(id)).ends_with("no way to stop a refund before it arrives"));
        rig.outlive_keys();
    }
    assert_eq!((rig.proxy.posts().len(), rig.proxy.release()), (1, vec![200]));
    assert_eq!((&result(rig.boundary.fence(id))["amount"], effects()), (&json!(900), 1));
}

#[test]
#[ignore = "needs stripe-stateful-mock: run under scripts/with-stand-ins"]
fn random_schedules_end_in_one_refund() {
    rig().survives_random_schedules(|| refund_of(charge()));
}

#[test]
#[ignore = "needs stripe-stateful-mock: run under scripts/with-stand-ins"]
fn an_old_refund_is_found_on_a_later_page_without_its_key() {
    let (rig, charge) = (rig(), charge());
    let id = rig.lose(&refund_of(charge.clone()).request, "/refunds", Fault::DropResponse);
    for _ in 0..120 {
        ask(mock(), "POST", "/v1/refunds", &format!("charge={charge}&amount=1"));
    }
    rig.outlive_keys();
    assert_eq!((&result(rig.boundary.redeliver(id))["amount"], rig.proxy.posts().len()), (&json!(900), 1));
}

#[test]
#[ignore = "needs stripe-stateful-mock: run under scripts/with-stand-ins"]
fn a_refund_made_elsewhere_after_approval_stops_the_commit() {
    let (rig, charge) = (rig(), charge());
    let Case { request, effects } = refund_of(charge.clone());
    ask(mock(), "POST", "/v1/refunds", &format!("charge={charge}&amount=900"));
    let error = rig.run(&request.clone().expecting("0")).unwrap_err();
    assert_eq!((error.refusal().unwrap().reason(), effects()), (&Reason::StateChanged, 1));
    result(rig.run(&request.expecting("900")));
    assert_eq!(effects(), 2);
}

#[test]
#[ignore = "needs stripe-stateful-mock: run under scripts/with-stand-ins"]
fn a_rejection_releases_with_its_reason_even_if_first_lost() {
    let rig = rig();
    let too_much = request("refund", json!({"charge": charge(), "amount": 9000}));
    assert!(rig.declined(&too_much).contains("greater than unrefunded amount"));
    assert!(rig.declined(&request("refund", json!({"charge": "ch_none"}))).contains("No such charge"));

    let id = rig.lose(&too_much, "/refunds", Fault::DropResponse);
    assert_eq!(rig.boundary.redeliver(id).unwrap(), Status::Fenced);
}

#[test]
#[ignore = "needs stripe-stateful-mock: run under scripts/with-stand-ins"]
fn a_rejection_that_stripe_did_not_store_is_not_taken_for_the_outcome() {
    let (rig, Case { request, effects }) = (rig(), refund_of(charge()));
    rig.proxy.fail("/refunds", Fault::Mask(400));
    let id = rig.lose(&request, "/refunds", Fault::Refuse(400));
    result(rig.boundary.recover(id));
    assert_eq!(effects(), 1);
}

/// Like the real one, this Stripe does not store a failed validation under its key.
fn validating(listed: impl Fn(&Call) -> Answer + Send + Sync + 'static) -> Rig {
    let port = serve(move |call| Some(if call.method == "GET" { listed(&call) } else { no_such("charge") }));
    Rig::new(port, Stripe::new)
}

#[test]
fn a_failed_validation_is_final_only_if_the_listing_shows_no_earlier_copy() {
    let refund = request("refund", json!({"charge": "ch_1"}));
    assert_eq!(validating(|_| no_such("charge")).declined(&refund), "No such charge");
    assert_eq!(validating(|_| page(&[])).declined(&refund), "No such charge");
    assert_eq!(cause(validating(|_| Answer::new(500, json!({}))).run(&refund)), "HTTP 500: no message");

    let key = Arc::new(OnceLock::<String>::new());
    let rig = validating({
        let key = key.clone();
        move |_| {
            let metadata = json!({"aid_attempt": key.get()});
            page(&[
                json!({"id": "re_1", "object": "refund", "status": "succeeded", "amount": 9, "currency": "eur", "metadata": metadata}),
            ])
        }
    });
    let id = rig.lose(&refund, "/refunds", Fault::DropResponse);
    key.set(format!("{id}-1")).unwrap();
    assert_eq!(result(rig.boundary.redeliver(id))["id"], "re_1");
}

#[test]
fn stripe_says_whether_to_retry_and_each_request_names_its_version() {
    for (status, should_retry, posts) in [(409, true, 2), (400, true, 2), (429, false, 1)] {
        let error = json!({"should_retry": should_retry, "error": {"type": "invalid_request_error", "message": "Busy"}});
        let versions = Arc::new(Mutex::new(Vec::new()));
        let seen = versions.clone();
        let port = serve(move |call| {
            seen.lock().push(call.header("stripe-version").map(String::from));
            Some(Answer::new(status, error.clone()))
        });
        let rig = Rig::new(port, |_| Stripe::new(endpoint(port)));
        assert_eq!(
            cause(rig.run(&request("refund", json!({"charge": "ch_1"})))),
            format!("HTTP {status}: Busy")
        );
        assert_eq!(*versions.lock(), vec![Some("2024-06-20".to_owned()); posts]);
    }
}
