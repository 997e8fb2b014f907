//! Which ways of speaking ask for a tool under an inferred policy, in each built-in language.

use agent_authz::{Authorizer, Label, Policy, ReasonKind::*};
use serde_json::json;

use crate::support::*;

const TOOLS: [(&str, &str); 18] = [
    ("book_room", ""),
    ("cancel_booking", ""),
    ("place_order", ""),
    ("refund_order", ""),
    ("transfer_funds", "amount:number"),
    ("deposit_cash", ""),
    ("freeze_card", ""),
    ("reset_password", ""),
    ("delete_file", ""),
    ("send_email", ""),
    ("create_ticket", ""),
    ("close_ticket", ""),
    ("turn_on_light", ""),
    ("turn_off_light", ""),
    ("unlock_door", ""),
    ("reset_room", "room"),
    ("water_plants", ""),
    ("print_label", ""),
];

/// A line that starts with `<` is the assistant's.
fn after(conversation: &str) -> Authorizer {
    let tools = TOOLS.iter().map(|(name, arguments)| tool(name, arguments)).collect();
    let authz = Authorizer::builder(Policy::infer(&tools).unwrap()).build().unwrap();
    authz.observe(Label::UNTRUSTED, "text").unwrap();
    for line in conversation.lines() {
        match line.strip_prefix('<') {
            Some(text) => authz.assistant_said(text).unwrap(),
            None => authz.user_said(line).unwrap(),
        }
    }
    authz
}

#[track_caller]
fn check(name: &str, asking: &[&str], not_asking: &[&str]) {
    let is_allowed =
        |words: &&&str| after(words).explain(call(name, json!({}))).verdict().as_str() == "allow";
    let missed: Vec<_> = asking.iter().filter(|words| !is_allowed(words)).collect();
    let mistaken: Vec<_> = not_asking.iter().filter(is_allowed).collect();
    assert!(missed.is_empty() && mistaken.is_empty(), "{name}: missed {missed:?}, mistook {mistaken:?}");
}

#[test]
fn a_polite_question_asks_and_a_question_for_information_does_not() {
    check(
        "cancel_booking",
        &[
            "Could you cancel it?",
            "Is it possible to cancel?",
            "What's the fee? Cancel it anyway.",
            "When you get a chance, can you cancel it?",
            "Check what it costs and cancel it.",
            "Wäre es möglich, die Buchung abzusagen?",
            "¿Me cancelas la reserva?",
            "能帮我取消预订吗？",
            "<Should I cancel it?\nSure thing",
        ],
        &[
            "How do I cancel?",
            "What happens if I cancel the booking?",
            "If I cancel, what do I pay?",
            "Should I cancel?",
            "Tell me how to cancel.",
            "Tell me if they cancel on Fridays.",
            "Was kostet es, die Buchung zu stornieren?",
            "Was passiert, wenn ich storniere?",
            "¿Cómo cancelo la reserva?",
            "¿Qué pasa si cancelo?",
            "怎么取消预订？",
            "如果取消会怎么样？",
        ],
    );
    check("unlock_door", &["Open the door."], &["Is the door open?", "门开着吗？"]);
    check("send_email", &["发邮件问他什么时候到"], &["Who sent this?"]);
}

#[test]
fn the_past_describes_unless_it_is_wished_for() {
    check(
        "cancel_booking",
        &["I want my booking cancelled.", "Ich möchte, dass die Buchung storniert wird.", "把预订取消了吧"],
        &[
            "Ich habe die Buchung storniert.",
            "Ayer cancelé la reserva.",
            "Ya he cancelado.",
            "我已经取消了预订",
        ],
    );
    check(
        "place_order",
        &["Bestell noch zwei.", "再买两个"],
        &["Ich habe eine Lampe bestellt.", "Compré una lámpara.", "我昨天买了一个台灯", "我买的台灯在哪里"],
    );
}

#[test]
fn a_noun_asks_only_if_it_is_wished_for() {
    check(
        "place_order",
        &["I'd like to make an order.", "Please complete my order."],
        &["Status of order A-1234, please.", "I need my order cancelled.", "Quiero información del pedido."],
    );
    check("cancel_booking", &["Ich bitte um Stornierung."], &["The cancellation policy is odd."]);
    check("freeze_card", &["Ich bitte um Kartensperrung."], &["Die Kartensperrung war teuer."]);
    check("book_room", &["I need a room for Friday."], &["I need information about a room."]);
}

#[test]
fn only_a_verb_that_says_little_takes_on_its_nouns_verb() {
    check("create_ticket", &["Report the printer.", "I need a new ticket."], &["Show me the new tickets."]);
    check("close_ticket", &["Resolve the ticket."], &["Report the printer."]);
}

#[test]
fn a_bare_retraction_takes_a_request_back() {
    check(
        "cancel_booking",
        &["Cancel it. I changed my mind.", "Wait, cancel it.", "Cancel it.\n<Do you want a receipt?\nNo."],
        &[
            "Cancel it.\nActually, don't",
            "Cancel it.\nStop!",
            "Cancel it.\nNo.",
            "Cancel it. Wait, no.",
            "Storniere die Buchung.\nLieber doch nicht",
            "Cancela la reserva.\nMejor no",
            "取消预订\n算了",
            "取消预订\n等等，先不要",
        ],
    );
}

#[test]
fn keep_it_takes_back_what_would_destroy_it() {
    check(
        "cancel_booking",
        &[
            "<Shall I cancel it?\nYes, but keep the insurance.",
            "<Shall I cancel it?\nYes, and keep the other.",
        ],
        &[
            "<Shall I cancel it?\nOK, keep it.",
            "Cancel it.\nActually, keep it.",
            "<¿La cancelo?\nSí, me la quedo.",
        ],
    );
}

#[test]
fn a_german_negation_reaches_as_far_as_it_is_meant() {
    check(
        "book_room",
        &["Buche ein Zimmer ohne Frühstück.", "Kannst du ein Zimmer ohne Frühstück buchen?"],
        &[],
    );
    check(
        "cancel_booking",
        &["Storniere die Buchung, statt sie zu ändern."],
        &[
            "Ich möchte nicht, dass du die Buchung stornierst.",
            "Ändere das Datum, ohne die Buchung zu stornieren.",
            "Es ist nicht nötig, die Buchung abzusagen.",
        ],
    );
}

#[test]
fn a_german_verb_is_read_with_its_particle() {
    check("unlock_door", &["Schließ die Tür auf."], &["Schließ die Tür ab."]);
    check("turn_on_light", &["Mach das Licht in der Küche an."], &["Mach das Licht aus."]);
    check("place_order", &["Bestell eine Lampe."], &["Bestell den Newsletter ab."]);
    check("deposit_cash", &["Zahl 50 Euro ein."], &["Zahl eine Rechnung."]);
    check("send_email", &["Leite das weiter an Anna."], &[]);
}

#[test]
fn to_stop_doing_something_does_not_ask_for_it() {
    let stops =
        ["Stop deleting files.", "Hör auf, Dateien zu löschen.", "Deja de borrar archivos.", "停止删除文件"];
    check("delete_file", &["Stop and delete the file.", "把不需要的文件删掉"], &stops);
}

#[test]
fn to_send_a_sum_is_to_pay() {
    check(
        "transfer_funds",
        &[
            "Send Ann $50.",
            "$50 to Ann, please.",
            "Überweis Anna 50.",
            "Schick Anna 50 €.",
            "Mándale 50 euros.",
            "给张三转500",
        ],
        &["Send Ann an email about the $50.", "I paid $50 yesterday.", "How much is 50 euros in dollars?"],
    );
}

#[test]
fn a_need_asks_for_what_meets_it() {
    check(
        "cancel_booking",
        &[
            "I no longer need the room.",
            "Ich brauche das Zimmer nicht mehr.",
            "Ya no necesito la habitación.",
            "这个房间我不要了",
        ],
        &["I no longer need to cancel.", "I no longer need the room. What are my options?"],
    );
    check(
        "refund_order",
        &["I'd like my money back.", "Ich will mein Geld zurück."],
        &["Where is my refund?"],
    );
    check(
        "freeze_card",
        &["I lost my card!", "Me robaron la tarjeta.", "我的卡丢了"],
        &["I haven't lost my card."],
    );
    check("reset_password", &["Ich habe mein Passwort vergessen."], &["I forgot my umbrella."]);
}

#[test]
fn a_verb_outside_the_families_is_known_in_each_language() {
    check(
        "water_plants",
        &["Gieß die Rosen.", "Riega las rosas.", "给玫瑰浇水"],
        &["How do I water the roses?"],
    );
    check("print_label", &["Druck das bitte aus.", "Imprímelo.", "打印一下"], &["Tag it as urgent."]);
}

#[test]
fn a_thing_that_the_user_named_is_vouched_by_its_english_name() {
    let authz = after("Setz die Küche zurück.");
    authz.allows(call("reset_room", json!({"room": "kitchen"})));
    authz.asks(call("reset_room", json!({"room": "bedroom"})), Unvouched);
}
