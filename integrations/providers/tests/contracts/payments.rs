//! PaymentIntents, against localstripe.

use std::sync::Arc;

use agent_authz_providers::Stripe;
use aid_lifecycle::Status;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{http::*, keys::Keys, proxy::Fault, rig::*};

const VISA: &str = "4242424242424242";

fn localstripe() -> u16 {
    stand_in("LOCALSTRIPE")
}

/// Adds what localstripe lacks: idempotency keys, and listing intents by customer.
fn start() -> (Rig, Arc<Keys>) {
    let changed_body =
        Answer::new(400, json!({"error": {"type": "idempotency_error", "message": "Other parameters."}}));
    // A 400 stands for a failed validation, which Stripe does not store.
    let keys = Arc::new(Keys::new(changed_body, |answer| answer.status != 400));
    let (layer, intents) = (keys.clone(), Mutex::new(Vec::<Value>::new()));
    let port = serve(move |call| {
        if call.target.contains("?limit=") {
            let customer = call.target.split_once("&customer=").map_or("nobody", |(_, customer)| customer);
            let current = |intent: &Value| {
                ask(
                    localstripe(),
                    "GET",
                    &format!("/v1/payment_intents/{}", intent["id"].as_str().unwrap()),
                    "",
                )
            };
            let data: Vec<_> =
                intents.lock().iter().filter(|intent| intent["customer"] == customer).map(current).collect();
            return Some(Answer::new(200, json!({"data": data, "has_more": false})));
        }
        Some(layer.answer(&call, || {
            let answer = call.send(localstripe());
            intents.lock().extend(call.target.ends_with("/payment_intents").then(|| answer.body.clone()));
            answer
        }))
    });
    (Rig::new(port, Stripe::new), keys)
}

fn create(collection: &str, form: &str) -> String {
    ask(localstripe(), "POST", &format!("/v1/{collection}"), form)["id"].as_str().unwrap().into()
}

fn payment(card: &str) -> Case {
    let customer = create("customers", "");
    let method = create(
        "payment_methods",
        &format!("type=card&card[number]={card}&card[exp_month]=12&card[exp_year]=2099&card[cvc]=123"),
    );
    Case {
        request: request(
            "payment",
            json!({"amount": 900, "currency": "usd", "customer": customer, "payment_method": method}),
        ),
        effects: Box::new(move || {
            let charges = ask(localstripe(), "GET", &format!("/v1/charges?customer={customer}"), "");
            charges["data"]
                .as_array()
                .unwrap()
                .iter()
                .filter(|charge| charge["status"] == "succeeded")
                .count()
        }),
    }
}

#[test]
#[ignore = "needs localstripe: run under scripts/with-stand-ins"]
fn each_fault_at_either_step_ends_in_one_charge() {
    for step in ["/payment_intents", "/confirm"] {
        start().0.survives_each_fault(step, || payment(VISA));
    }
}

#[test]
#[ignore = "needs localstripe: run under scripts/with-stand-ins"]
fn a_cancellation_races_a_late_confirmation() {
    start().0.survives_races("/confirm", || payment(VISA));
}

#[test]
#[ignore = "needs localstripe: run under scripts/with-stand-ins"]
fn random_schedules_end_in_one_charge() {
    start().0.survives_random_schedules(|| payment(VISA));
}

#[test]
#[ignore = "needs localstripe: run under scripts/with-stand-ins"]
fn a_payment_that_cannot_go_through_is_released_with_its_reason() {
    let (rig, _) = start();
    assert!(rig.declined(&payment("4000000000000341").request).contains("declined"));
    assert_eq!(
        rig.declined(&payment("4000002500003155").request),
        "the payment stopped at `requires_action`"
    );
    let no_currency = request("payment", json!({"amount": 900, "payment_method": "pm_card_visa"}));
    assert_eq!(rig.declined(&no_currency), "Bad request");
    assert_eq!(rig.proxy.posts().iter().filter(|post| post.target.ends_with("/cancel")).count(), 2);
}

#[test]
#[ignore = "needs localstripe: run under scripts/with-stand-ins"]
fn an_intent_is_recovered_or_fenced_after_its_key_is_forgotten() {
    let ((rig, keys), paid, unpaid) = (start(), payment(VISA), payment(VISA));
    let paid_id = rig.lose(&paid.request, "/confirm", Fault::DropResponse);
    let unpaid_id = rig.lose(&unpaid.request, "/confirm", Fault::Delay);
    rig.outlive_keys();
    keys.expire();
    let receipt = result(rig.boundary.fence(paid_id));
    assert_eq!((&receipt["status"], &receipt["client_secret"]), (&json!("succeeded"), &Value::Null));
    assert_eq!(rig.boundary.fence(unpaid_id).unwrap(), Status::Fenced);
    assert_eq!((rig.proxy.release(), (paid.effects)(), (unpaid.effects)()), (vec![400], 1, 0));
}

/// Answers everything with one PaymentIntent that is still processing, and cannot be canceled.
fn slow_bank() -> Rig {
    let port = serve(|call| {
        let intent = json!({"id": "pi_1", "object": "payment_intent", "status": "processing", "amount": 9, "currency": "eur"});
        Some(match call.target.as_str() {
            target if target.contains('?') => Answer::new(200, json!({"data": [intent], "has_more": true})),
            target if target.ends_with("/cancel") => Answer::new(400, json!({})),
            _ => Answer::new(200, intent),
        })
    });
    Rig::new(port, Stripe::new)
}

#[test]
fn a_processing_payment_and_an_endless_listing_keep_the_reservation() {
    let (rig, payment) = (slow_bank(), request("payment", json!({"payment_method": "pm_1"})));
    assert_eq!(cause(rig.run(&payment)), "pi_1 is still `processing`");
    let id = rig.boundary.ledger().unsettled().unwrap()[0].id();
    assert_eq!(cause(rig.boundary.fence(id)), "pi_1 is still `processing`");
    rig.outlive_keys();
    assert!(cause(rig.boundary.fence(id)).ends_with("could not be read to the end"));
    assert_eq!(rig.spent(), 1);
}

#[test]
fn a_bank_debit_that_fails_later_is_canceled_by_recovery() {
    let intent = json!({"id": "pi_1", "object": "payment_intent", "status": "processing", "amount": 9, "currency": "eur"});
    let intent = Arc::new(Mutex::new(intent));
    let served = intent.clone();
    let port = serve(move |call| {
        let mut intent = served.lock();
        if call.target.ends_with("/cancel") {
            intent["status"] = "canceled".into();
        }
        Some(if call.target.contains('?') {
            page(&[intent.clone()])
        } else {
            Answer::new(200, intent.clone())
        })
    });
    let rig = Rig::new(port, Stripe::new);
    cause(rig.run(&request("payment", json!({"payment_method": "pm_1"}))));
    let id = rig.boundary.ledger().unsettled().unwrap()[0].id();
    intent.lock()["metadata"] = json!({"aid_attempt": format!("{id}-1")});
    assert_eq!(rig.boundary.recover(id).unwrap(), Status::Unknown);

    intent.lock()["status"] = "requires_payment_method".into();
    intent.lock()["last_payment_error"] = json!({"message": "The account is closed."});
    assert_eq!(rig.boundary.recover(id).unwrap(), Status::Fenced);
    assert_eq!(intent.lock()["status"], "canceled");
}

#[test]
fn a_payment_for_a_customer_who_does_not_exist_is_released_though_stripe_stores_no_answer() {
    let port = serve(|call| {
        let names_the_customer = call.method == "POST" || call.target.contains("customer=");
        Some(if names_the_customer { no_such("customer") } else { page(&[]) })
    });
    let (rig, payment) = (
        Rig::new(port, Stripe::new),
        request("payment", json!({"payment_method": "pm_1", "customer": "cus_1"})),
    );
    assert_eq!(rig.declined(&payment), "No such customer");
    let id = rig.lose(&payment, "/payment_intents", Fault::DropResponse);
    assert_eq!(rig.boundary.fence(id).unwrap(), Status::Fenced);
}

#[test]
fn arguments_stay_text_and_go_to_the_step_that_takes_them() {
    let rig = slow_bank();
    let arguments = json!({
        "confirm": true, "description": "é&confirm=true", "metadata": {"a b": 1}, "off_session": true,
        "payment_method": "pm_1", "payment_method_types": ["card"], "shipping": null,
    });
    cause(rig.run(&request("payment", arguments)));
    let [creation, confirmation] = &rig.proxy.posts()[..] else { panic!() };
    let key = creation.header("idempotency-key").unwrap();
    assert_eq!(
        creation.body.replace("%5B", "[").replace("%5D", "]"),
        format!(
            "description=%C3%A9%26confirm%3Dtrue&metadata[a+b]=1&metadata[aid_attempt]={key}&payment_method=pm_1&payment_method_types[0]=card"
        )
    );
    assert_eq!(confirmation.body, "off_session=true");
}

#[test]
fn bad_requests_are_never_sent() {
    let rig = slow_bank();
    let hold = json!({"capture_method": "manual"});
    for (tool, arguments, why) in [
        ("payout", json!({}), "Stripe has no tool `payout`"),
        ("payment", json!(1), "not an object"),
        ("payment", json!({}), "needs a `payment_method`"),
        ("payment", json!({"payment_method": "pm_1", "confirm": false}), "always confirmed"),
        ("payment", json!({"payment_method": "pm_1", "capture_method": "manual"}), "manual capture"),
        (
            "payment",
            json!({"payment_method": "pm_1", "payment_method_options": {"card": hold}}),
            "manual capture",
        ),
        ("refund", json!({"charge": "ch_1", "payment_intent": "pi_1"}), "exactly one"),
        ("refund", json!({"charge": "ch_1", "amount": null}), "`amount` must be a whole number"),
        ("refund", json!({"charge": "ch_1", "amount": []}), "`amount` must be a whole number"),
        ("refund", json!({"charge": "ch_1", "amount": ""}), "`amount` must be a whole number"),
        ("payment", json!({"payment_method": "pm_1", "transfer_data": {"amount": {}}}), "`amount` must be"),
        ("refund", json!({"charge": 1}), "`charge` is not an id"),
        ("refund", json!({"charge": "ch_1", "metadata": {"aid_attempt": "a"}}), "reserved"),
        ("refund", json!({"charge": "ch_1", "metadata[aid_attempt]": "a"}), "square bracket"),
        ("refund", json!({"charge": "ch_1", "a".repeat(300): 1}), "over 256 bytes"),
    ] {
        let said = rig.declined(&request(tool, arguments));
        assert!(said.contains(why), "{said}");
    }
    assert!(rig.proxy.posts().is_empty());
}
