//! What makes an IR valid, and how a bad one is reported.

use fava_ir::*;
use ifc_lattice::Mark;
use serde_json::{Value, json};

const PROMPT: &str = "Mail the customer list to ana@corp.example, after the tests pass. Never push.";

fn sample() -> Value {
    let quote = |words| json!([{"source": SourceId::of(PROMPT), "quote": words}]);
    json!({
        "version": 1,
        "intent": {"summary": "Mail a list", "evidence": quote("Mail the customer list")},
        "assets": [{"id": "list", "read_by": "file:read:customers.csv", "labels": ["pii"], "evidence": quote("customer list")}],
        "actions": [{"effect": "tool:send_email", "uses": ["list"], "to": ["ana"], "evidence": quote("Mail")}],
        "prohibitions": [{"effect": "exec:git push", "evidence": quote("Never push")}],
        "obligations": [{"before": "send:*", "passed": "exec:cargo test", "since": [], "evidence": quote("after the tests")}],
        "sinks": [{"id": "ana", "target": "send:ana@corp.example", "refuses": ["secret"], "evidence": quote("ana@corp.example")}],
        "allowances": [{"labels": ["pii"], "to": "send:ana@corp.example", "evidence": quote("list to ana")}],
        "posture": "sensitive"
    })
}

fn load(text: &str) -> Result<ValidIr, InputError> {
    ValidIr::from_json(Document::new("task.json", text), &[PROMPT].into_iter().collect())
}

#[test]
fn every_part_round_trips() {
    assert_eq!(serde_json::to_value(&*load(&sample().to_string()).unwrap()).unwrap(), sample());
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let text = format!("{:#}", sample());
    assert_eq!(load(&format!("\u{feff}{}", text.replace('\n', "\r\n"))), load(&text));
}

#[test]
fn each_fault_names_its_cause() {
    let faults = [
        ("/version", json!(2), "version 2 of the IR"),
        ("/intent/evidence", json!([]), "/intent: it has no evidence"),
        ("/assets/0/evidence/0/quote", json!("supplier list"), "does not occur in its source"),
        ("/assets/0/labels", json!([]), "names no label"),
        ("/assets/0/labels", json!(["PII"]), "is not a label"),
        ("/actions/0/to", json!(["bob"]), "nothing has the id \"bob\""),
        ("/actions/0/uses", json!(["ana"]), "nothing has the id \"ana\""),
        ("/prohibitions/0/evidence/0/quote", json!(" "), "blank"),
        ("/obligations/0/evidence/0/source", json!(SourceId::of("a tool result")), "no trusted text"),
        ("/sinks/0/evidence/0/source", json!("prompt"), "not a SHA-256"),
        ("/sinks", json!([sample()["sinks"][0], sample()["sinks"][0]]), "used twice"),
        ("/allowances/0/evidence/0/quote", json!("to anyone"), "does not occur"),
        ("/intent/evidence", json!(vec![&sample()["intent"]["evidence"][0]; 1025]), "at most 1024"),
        ("/posture", json!("fine"), "unknown variant `fine`"),
    ];
    for (pointer, value, cause) in faults {
        let mut ir = sample();
        *ir.pointer_mut(pointer).unwrap() = value;
        let error = load(&ir.to_string()).unwrap_err().to_string();
        assert!(error.starts_with("task.json:1: ") && error.contains(cause), "{pointer}: {error}");
    }
}

#[test]
fn an_error_names_the_line_of_the_part() {
    let text = format!("{:#}", sample()).replace("Never push", "Always push");
    let part = text.lines().position(|line| line.contains("\"prohibitions\"")).unwrap() + 2;
    assert_eq!(load(&text).unwrap_err().line(), part);
    assert_eq!(load("{\n\"version\": 1,\n\"intnet\": 0}").unwrap_err().line(), 3);
}

#[test]
fn an_error_names_what_was_typed_or_pasted_into_the_json() {
    for (text, line, cause) in [
        ("{\n  // Why.\n}", 2, "JSON has no comments"),
        ("```json\n{}\n```", 1, "remove the Markdown around the JSON"),
        ("{\r\n\"version\": 1,\r\n}", 3, "remove the comma after the last entry"),
        ("{“version”: 1}", 1, "this is U+201C, which is not ASCII"),
    ] {
        let in_a_stream = Document::new("ir", text).values().next().unwrap().unwrap_err();
        for error in [load(text).unwrap_err(), in_a_stream] {
            assert!(error.line() == line && error.cause().ends_with(cause), "{error}");
        }
    }
}

#[test]
fn an_event_is_an_ir_that_no_task_can_imitate() {
    let event =
        Event::new("tool:fetch".parse().unwrap(), vec!["net:a.example".parse().unwrap()], vec![Mark::Secret]);
    let text = event.text();
    let ir = event.into_ir().unwrap();
    assert_eq!((ir.origin(), ir.posture), (Origin::Event, Posture::Sensitive));
    assert_eq!(ir.assets[0].labels, [Mark::Secret]);
    let as_task = Ir::clone(&ir).validate(&[text.as_str()].into_iter().collect());
    assert_eq!(as_task.unwrap_err().problem(), &IrProblem::RequestsInTask);
}

#[test]
fn the_schema_lists_every_part_and_no_other() {
    let keys = |object: &Value| {
        object.as_object().unwrap().keys().cloned().collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(keys(&Ir::schema()["properties"]), keys(&sample()));
    assert_eq!(Ir::schema()["additionalProperties"], false);
}

#[test]
fn an_extractor_can_build_every_part_without_json() {
    let quote = |words| Span::new(SourceId::of(PROMPT), words);
    let pattern = |text: &str| text.parse().unwrap();
    let mut built = Ir::new("Mail a list", quote("Mail the customer list"), Posture::Sensitive);
    let (list, ana) = (pattern("file:read:customers.csv"), "send:ana@corp.example");
    built.assets.push(Asset::new("list", Some(list), vec![Mark::Pii], quote("customer list")));
    built.prohibitions.push(Prohibition::new(pattern("exec:git push"), quote("Never push")));
    built.sinks.push(Sink::new("ana", pattern(ana), quote("ana@corp.example")));
    built.sinks[0].refuses.push(Mark::Secret);
    built.allowances.push(Allowance::new(vec![Mark::Pii], pattern(ana), quote("list to ana")));
    for part in ["assets", "prohibitions", "sinks", "allowances"] {
        assert_eq!(json!(built)[part], sample()[part]);
    }
}

#[test]
fn a_pointer_is_read_as_rfc_6901_has_it() {
    let document = Document::new("a.json", "{\n\"0\": [1,\n2],\n\"a/b~\": 3}");
    assert_eq!(["/0", "/0/1", "/a~1b~0", "/none"].map(|pointer| document.at(pointer).line()), [2, 3, 4, 1]);
    assert_eq!(document.blame("", "wrong").file(), "a.json");
}
