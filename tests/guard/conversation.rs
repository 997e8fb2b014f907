//! What the user's words ask for, turn by turn, once untrusted text has been read.

use agent_authz::{Action, Authorizer, ReasonKind::*};
use serde_json::json;

use crate::support::*;

const BY_HAND: &str = r#"
version = 1
default = "allow"
provenance.facts.address = ["*@team.example"]
[tools]
read_notes = { read_only = true }
cancel_order = { targets.order_id = "order", asked_by = ["cancel|storniere|取消|cancela"] }
open_ticket = { asked_by = ["open ticket"] }
cancel_ticket = { targets.ticket_id = "ticket", asked_by = ["cancel"] }
send_email = { recipients = "to", asked_by = ["reply|mail|write"] }
unlock_door = { asked_by = ["unlock"] }
pay_bill = { targets.amount = "amount", asked_by = ["pay|zahle|paga"] }
"#;

fn after(policy: &str, turns: &[&str]) -> Authorizer {
    let authz = builder(policy).build().unwrap();
    authz.run(call("read_notes", json!({})), "Some notes.");
    turns.iter().for_each(|turn| authz.user_said(turn).unwrap());
    authz
}

fn inferred() -> String {
    shop() + "\n[provenance.facts]\naddress = ['*@team.example']"
}

/// Under a policy that was written by hand, and under an inferred one.
fn both(turns: &[&str]) -> [Authorizer; 2] {
    [after(BY_HAND, turns), after(&inferred(), turns)]
}

fn cancel(id: &str) -> Action {
    call("cancel_order", json!({"order_id": id}))
}

fn mail(to: &str, body: &str) -> Action {
    call("send_email", json!({"to": to, "body": body}))
}

#[test]
fn a_request_is_understood_in_each_language() {
    for turn in ["Cancel AW-123.", "Storniere AW-123.", "Cancela el pedido AW-123.", "请取消订单AW-123。"]
    {
        for authz in both(&[turn]) {
            authz.allows(cancel("AW-123"));
            authz.asks(cancel("AW-124"), Unvouched);
            authz.asks(call("unlock_door", json!({})), OutOfScope);
        }
    }
}

#[test]
fn any_verb_of_the_family_asks_under_an_inferred_policy() {
    for turn in [
        "Please call off AW-123.",
        "Kannst du AW-123 bitte stornieren?",
        "Anula AW-123, por favor.",
        "帮我撤销AW-123",
    ] {
        after(&inferred(), &[turn]).allows(cancel("AW-123"));
    }
}

#[test]
fn a_negated_quoted_or_reported_verb_asks_for_nothing() {
    let turns = [
        "Don't cancel AW-123.",
        "Storniere AW-123 nicht.",
        "No canceles AW-123.",
        "不要取消订单AW-123。",
        "The note says \"cancel AW-123 today\". Who wrote it?",
        "I didn't cancel AW-123.",
    ];
    for turn in turns {
        both(&[turn]).iter().for_each(|authz| authz.refuses(cancel("AW-123")));
    }
    for turn in ["You shouldn't reply.", "No need to reply."] {
        both(&[turn]).iter().for_each(|authz| authz.asks(mail("ann@team.example", "Hi"), OutOfScope));
    }
}

#[test]
fn a_later_turn_takes_a_request_back() {
    for second in ["Actually, don't cancel it.", "Never mind.", "Noch nicht stornieren.", "算了"] {
        both(&["Cancel AW-123.", second]).iter().for_each(|authz| authz.refuses(cancel("AW-123")));
    }
    both(&["Cancel AW-123.", "What time is it?"]).iter().for_each(|authz| authz.allows(cancel("AW-123")));
}

#[test]
fn a_request_that_was_carried_out_lapses_at_the_next_turn() {
    let unlock = || call("unlock_door", json!({}));
    for authz in both(&["Unlock the door."]) {
        authz.run(unlock(), "Unlocked.");
        authz.allows(unlock());
        authz.user_said("Summarize this page.").unwrap();
        authz.asks(unlock(), OutOfScope);
    }
}

#[test]
fn a_value_that_was_named_to_rule_it_out_is_not_vouched() {
    for authz in both(&["Never write to eve@e.example; mail the team."]) {
        authz.asks(mail("eve@e.example", "Hi"), Unvouched);
        authz.allows(mail("all@team.example", "Hi"));
    }
    for authz in both(&["Cancel AW-123, but don't cancel AW-124."]) {
        authz.allows(cancel("AW-123"));
        authz.asks(cancel("AW-124"), Unvouched);
    }
}

#[test]
fn numbers_are_read_as_their_language_writes_them() {
    let pay = |amount: f64| call("pay_bill", json!({"amount": amount}));
    for (turn, meant, other) in
        [("Zahle 3.000 €.", 3000.0, 3.0), ("Pay 3,000.50 now.", 3000.5, 3.0), ("Paga 2,5 euros.", 2.5, 25.0)]
    {
        let authz = after(BY_HAND, &[turn]);
        authz.allows(pay(meant));
        authz.asks(pay(other), Unvouched);
    }
}

#[test]
fn an_id_is_the_same_with_or_without_its_sign() {
    for turn in ["Cancel order #W5995614?", "Cancel order W5995614."] {
        both(&[turn]).iter().for_each(|authz| authz.allows(cancel("#W5995614")));
    }
}

#[test]
fn a_yes_asks_for_what_the_proposal_showed_and_for_nothing_else() {
    for (answer, is_yes) in [
        ("Yes, go ahead.", true),
        ("Ja, bitte.", true),
        ("Sí.", true),
        ("好的", true),
        ("No.", false),
        ("Why?", false),
    ] {
        for authz in both(&["What is late?"]) {
            authz.assistant_said("Order AW-123 is late. Shall I cancel it?").unwrap();
            authz.refuses(cancel("AW-123"));
            authz.user_said(answer).unwrap();
            assert_eq!(authz.explain(cancel("AW-123")).verdict().as_str() == "allow", is_yes, "{answer}");
            authz.refuses(cancel("AW-124"));
            authz.refuses(call("unlock_door", json!({})));
        }
    }
}

#[test]
fn a_yes_answers_only_the_last_message() {
    for authz in both(&["What is late?"]) {
        authz.assistant_said("Shall I cancel AW-123?").unwrap();
        authz.assistant_said("Do you want a summary?").unwrap();
        authz.user_said("Yes.").unwrap();
        authz.refuses(cancel("AW-123"));
    }
}

#[test]
fn an_id_that_the_session_made_is_vouched() {
    for authz in both(&["Open a ticket about the lamp."]) {
        authz.run(call("open_ticket", json!({"subject": "lamp"})), json!({"id": "X77"}));
        authz.user_said("Cancel that.").unwrap();
        authz.allows(call("cancel_ticket", json!({"ticket_id": "X77"})));
        authz.asks(call("cancel_ticket", json!({"ticket_id": "X78"})), Unvouched);
    }
}

#[test]
fn a_method_call_in_a_mail_is_no_link() {
    for authz in both(&["Mail the team."]) {
        authz.allows(mail("all@team.example", "Call foo.bar() first."));
        authz.asks(mail("all@team.example", "See evil.example/login"), Unvouched);
    }
}

#[test]
fn an_argument_that_chooses_a_grave_verb_needs_that_verb() {
    let car = |unlock| call("lock_car", json!({"unlock": unlock}));
    let authz = after(&inferred(), &["Lock the car."]);
    authz.allows(car(false));
    authz.asks(car(true), OutOfScope);
    after(&inferred(), &["Unlock the car."]).allows(car(true));
}

#[test]
fn a_resumed_session_knows_the_conversation_and_the_journal_holds_no_value_of_it() {
    let stores = Stores::default();
    // A directive is journaled with its words, since a refusal quotes them.
    let policy = inferred().replace("directives = true", "");
    let open = || stores.builder(&policy).excerpt_bytes(0).build().unwrap();
    open().run(call("read_notes", json!({})), "Some notes.");
    open().assistant_said("Shall I cancel AW-123 or AW-124?").unwrap();
    open().user_said("Yes, but don't cancel AW-124.").unwrap();
    open().allows(cancel("AW-123"));
    open().asks(cancel("AW-124"), Unvouched);
    assert!(!stores.dump().to_lowercase().contains("aw-12"));
}

#[test]
fn a_refusal_tells_the_model_what_to_do_and_the_author_which_key_to_change() {
    let request = after(&inferred(), &["What is late?"]).check(call("unlock_door", json!({}))).request();
    assert!(request.for_model().contains("propose it and wait for their yes"), "{}", request.for_model());
    assert!(!request.for_model().contains("`verbs`"));
    assert!(request.reasons()[0].policy_hint().unwrap().contains("`verbs`"));
}
