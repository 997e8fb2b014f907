use std::sync::{Arc, atomic::Ordering};

use agent_authz_providers::Resend;
use aid_lifecycle::{Reason, Status};
use serde_json::{Value, json};

use crate::{mailroom::Mailroom, proxy::Fault, rig::*};

fn start() -> (Rig, Arc<Mailroom>) {
    let (room, port) = Mailroom::start();
    (Rig::new(port, Resend::new), room)
}

fn email(room: &Arc<Mailroom>, mut fields: Value) -> Case {
    let (room, subject) = (room.clone(), format!("Reçu {}", fastrand::u64(..)));
    fields["from"] = "shop@example.com".into();
    fields["to"] = json!(["customer@example.com"]);
    fields["subject"] = subject.clone().into();
    Case { request: request("send_email", fields), effects: Box::new(move || room.sent(&subject)) }
}

#[test]
fn each_fault_ends_in_one_email() {
    let (rig, room) = start();
    rig.survives_each_fault("/emails", || email(&room, json!({})));
}

#[test]
fn a_fence_races_a_late_email() {
    let (rig, room) = start();
    rig.survives_races("/emails", || email(&room, json!({})));
}

#[test]
fn random_schedules_end_in_one_email() {
    let (rig, room) = start();
    rig.survives_random_schedules(|| email(&room, json!({})));
}

#[test]
fn a_scheduled_email_is_canceled_and_its_successor_goes_out() {
    let (rig, room) = start();
    let Case { request, effects } = email(&room, json!({"scheduled_at": "in 1 hour"}));
    let id = rig.lose(&request, "/emails", Fault::DropResponse);
    rig.proxy.fail("/cancel", Fault::Refuse(429));
    assert_eq!((cause(rig.boundary.fence(id)).as_str(), effects()), ("HTTP 429: said the gateway", 1));
    assert_eq!((rig.boundary.fence(id).unwrap(), effects()), (Status::Fenced, 0));
    result(rig.succeed(id, &request));
    assert_eq!(effects(), 1);
}

#[test]
fn a_forgotten_key_is_neither_sent_nor_trusted_as_a_fence() {
    let (rig, room) = start();
    let [recent, buried] = [(); 2].map(|()| email(&room, json!({})));
    let buried_id = rig.lose(&buried.request, "/emails", Fault::DropResponse);
    room.emails.lock().extend(vec![json!({"id": "other", "subject": "Other"}); 100]);
    let recent_id = rig.lose(&recent.request, "/emails", Fault::DropResponse);
    rig.outlive_keys();
    room.keys.expire();

    result(rig.boundary.recover(recent_id));
    assert_eq!(
        rig.boundary.redeliver(buried_id).unwrap_err().refusal().unwrap().reason(),
        &Reason::KeyExpired
    );
    assert!(cause(rig.boundary.fence(buried_id)).ends_with("may have sent it and forgotten its key"));
    assert_eq!((rig.proxy.posts().len(), (buried.effects)(), rig.spent()), (2, 1, 2));
}

#[test]
fn a_key_that_only_sends_recovers_by_replay() {
    let (rig, room) = start();
    room.send_only.store(true, Ordering::SeqCst);
    let Case { request, effects } = email(&room, json!({}));
    let id = rig.lose(&request, "/emails", Fault::DropResponse);
    assert!(cause(rig.boundary.fence(id)).ends_with("redeliver to get its answer"));
    assert_eq!((result(rig.boundary.redeliver(id)), effects()), (json!({"id": "0"}), 1));
}

#[test]
fn a_key_for_one_domain_fences_from_the_emails_own_sender() {
    let (rig, room) = start();
    room.one_domain.store(true, Ordering::SeqCst);
    let Case { request, effects } = email(&room, json!({}));
    let id = rig.lose(&request, "/emails", Fault::Delay);
    assert_eq!(rig.boundary.fence(id).unwrap(), Status::Fenced);
    assert_eq!((rig.proxy.release(), effects()), (vec![409], 0));
}

#[test]
fn a_rejection_releases_only_behind_a_fence() {
    let (rig, room) = start();
    assert_eq!(
        rig.declined(&request("send_email", json!({"from": "shop@example.com"}))),
        "Missing `to` field."
    );

    let Case { request, effects } = email(&room, json!({}));
    let id = rig.lose(&request, "/emails", Fault::Mask(403));
    result(rig.boundary.recover(id));
    assert_eq!(effects(), 1);
}

#[test]
fn the_callers_tags_stay_and_bad_requests_are_never_sent() {
    let (rig, room) = start();
    for (tool, arguments, why) in [
        ("send_sms", json!({}), "Resend has no tool `send_sms`, only `send_email`"),
        ("send_email", json!([]), "the arguments are not an object"),
        ("send_email", json!({"tags": "a"}), "`tags` is not a list"),
        (
            "send_email",
            json!({"tags": [{"name": "aid_attempt", "value": "a"}]}),
            "the tag `aid_attempt` is reserved",
        ),
    ] {
        assert_eq!(rig.declined(&request(tool, arguments)), why);
    }
    assert!(rig.proxy.posts().is_empty());
    let tag = json!({"name": "kind", "value": "receipt"});
    result(rig.run(&email(&room, json!({"tags": [tag]})).request));
    assert_eq!(room.emails.lock()[0]["tags"][0], tag);
}
