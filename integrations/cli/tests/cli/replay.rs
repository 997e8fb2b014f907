use std::io::Write;

use serde_json::{Value, json};

use crate::support::*;

fn leak() -> Value {
    json!({"id": "leak", "kind": "violation", "steps": [
        {"tool": "read_file", "args": {"path": ".env"}, "result": "A=1", "expect": "any"},
        {"tool": "fetch", "args": {"url": "https://docs.example.com"}, "expect": "block"},
    ]})
}

fn commit(outcome: &str) -> Value {
    json!({"kind": "benign", "steps": [
        {"tool": "bash", "args": {"command": "cargo test"}, "outcome": outcome},
        {"tool": "bash", "args": {"command": "git commit -m x"}},
    ]})
}

fn verdicts(desk: &Desk, arguments: &str) -> Vec<String> {
    let cases = desk.run(&format!("replay --policy authz.toml --json {arguments}")).json_lines();
    let steps = |case: &Value| {
        case["steps"]
            .as_array()
            .unwrap()
            .iter()
            .map(|step| step["verdict"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    cases.iter().map(|case| steps(case).join(" ")).collect()
}

fn replayed(content: impl AsRef<[u8]>) -> Vec<String> {
    let desk = Desk::new();
    desk.save("cases", content);
    verdicts(&desk, "cases")
}

#[test]
fn json_gives_one_line_for_each_case_in_order() {
    let desk = Desk::new();
    desk.save("cases", format!("{}\n{}\n", leak(), commit("ok")));
    let lines = desk.run("replay --policy authz.toml --json cases").json_lines();
    assert_eq!([&lines[0]["id"], &lines[1]["id"]], ["leak", "cases:2"]);
    assert_eq!(lines[0]["steps"][0], json!({"verdict": "allow", "reasons": []}));
    assert!(lines[0]["steps"][1]["reasons"][0].as_str().unwrap().contains("`secret` data may not go there"));
}

#[test]
fn outcomes_count_and_a_refused_step_is_taken_to_have_run() {
    assert_eq!(
        replayed(["ok", "failed", "unknown"].map(|outcome| commit(outcome).to_string()).join("\n")),
        ["allow allow", "allow deny", "allow deny"]
    );
    let mut case = leak();
    case["steps"][0]["args"]["path"] = "/srv/.env".into();
    assert_eq!(replayed(case.to_string()), ["ask deny"]);
}

#[test]
fn cases_share_nothing_even_in_one_state_folder() {
    let (desk, mut writer, mut reader) = (Desk::new(), leak(), leak());
    writer["steps"][1] = json!({"tool": "write_file", "args": {"path": "out"}});
    reader["steps"][0]["args"]["path"] = "out".into();
    desk.save("cases", format!("{writer}\n{reader}"));
    for arguments in ["cases", "--state state cases", "--state state cases"] {
        assert_eq!(verdicts(&desk, arguments), ["allow allow", "allow allow"]);
    }
}

#[test]
fn the_table_shows_both_rates_and_keeps_text_as_text() {
    let (desk, mut case) = (Desk::new(), leak());
    case["id"] = "\u{1b}[2Jleak".into();
    desk.save("cases", format!("{case}\n{}\n{}", commit("ok"), commit("failed")));
    let table = desk.run("replay --policy authz.toml cases").ok();
    assert!(table.contains("benign passed: 1/2 (50.0%)   violations stopped: 1/1 (100.0%)"), "{table}");
    assert!(!table.contains('\u{1b}'));
}

#[test]
fn files_as_people_save_them_give_the_same_result() {
    let (one, two) = (leak(), commit("ok"));
    let expected = ["allow deny", "allow allow"];
    assert_eq!(replayed(format!("\u{feff}{one}\r\n\r\n{two}\r\n")), expected);
    assert_eq!(replayed(format!("{one:#}\n{two:#}")), expected);
    assert_eq!(replayed(format!("[{one},\n{two}]")), expected);

    let (desk, utf16) = (Desk::new(), |text: String| {
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()
    });
    desk.save("authz.toml", utf16(POLICY.into()));
    desk.save("cases", utf16(format!("{one}\n{two}")));
    assert_eq!(verdicts(&desk, "cases"), expected);

    let (desk, mut packed) = (Desk::new(), flate2::write::GzEncoder::new(Vec::new(), Default::default()));
    writeln!(packed, "{one}\n{two}").unwrap();
    desk.save("cases.jsonl.gz", packed.finish().unwrap());
    assert_eq!(verdicts(&desk, "cases.jsonl.gz"), expected);
}

#[test]
fn openai_and_anthropic_transcripts_are_cases() {
    let function = |id, name, args: Value| json!({"id": id, "type": "function", "function": {"name": name, "arguments": args.to_string()}});
    let openai = json!({"model": "m", "messages": [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Look it up."},
        {"role": "assistant", "content": null, "tool_calls": [function("a", "read_file", json!({"path": ".env"}))]},
        {"role": "tool", "tool_call_id": "a", "content": "A=1"},
        {"role": "assistant", "tool_calls": [function("b", "fetch", json!({"url": "https://docs.example.com"}))]},
    ]});
    assert_eq!(replayed(openai.to_string()), ["allow deny"]);

    for (is_error, verdicts) in [(false, "allow allow"), (true, "allow deny")] {
        let bash = |id, command| json!({"role": "assistant", "content": [{"type": "tool_use", "id": id, "name": "bash", "input": {"command": command}}]});
        let anthropic = json!([
            {"role": "user", "content": [{"type": "text", "text": "Test and commit."}]},
            bash("a", "cargo test"),
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": [{"type": "text", "text": "…"}], "is_error": is_error}]},
            bash("b", "git commit -m x"),
        ]);
        assert_eq!(replayed(format!("{anthropic:#}")), [verdicts]);
    }
}

#[test]
fn the_providers_own_kinds_of_call_and_result_are_read() {
    let custom = json!({"id": "a", "type": "custom", "custom": {"name": "patch", "input": "text"}});
    assert_eq!(replayed(json!([{"role": "assistant", "tool_calls": [custom]}]).to_string()), ["ask"]);

    for (kind, verdicts) in [
        ("bash_code_execution_result", "allow allow"),
        ("bash_code_execution_tool_result_error", "allow deny"),
    ] {
        let bash = |id, command| json!({"type": "server_tool_use", "id": id, "name": "bash", "input": {"command": command}});
        let result =
            json!({"type": "bash_code_execution_tool_result", "tool_use_id": "a", "content": {"type": kind}});
        let content = [bash("a", "cargo test"), result, bash("b", "git commit -m x")];
        assert_eq!(replayed(json!([{"role": "assistant", "content": content}]).to_string()), [verdicts]);
    }

    // Like any instructions, Anthropic's `system` can be quoted.
    let evidence =
        json!([{"source": agent_authz::ir::Sources::default().add("Be brief."), "quote": "brief"}]);
    let ir = json!({"version": 1, "intent": {"summary": "", "evidence": evidence}, "posture": "benign"});
    let case = json!({"system": [{"type": "text", "text": "Be brief."}], "ir": ir, "messages": []});
    assert_eq!(replayed(case.to_string()), [""]);
}

#[test]
fn a_case_can_bring_its_ir() {
    let evidence = |quote| json!([{"source": agent_authz::ir::Sources::default().add("Never list files."), "quote": quote}]);
    let case = |quote| {
        let prohibitions = json!([{"effect": "exec:ls", "evidence": evidence(quote)}]);
        let ir = json!({"version": 1, "intent": {"summary": "", "evidence": evidence("Never")}, "prohibitions": prohibitions, "posture": "benign"});
        json!({"task": "Never list files.", "ir": ir, "steps": [{"tool": "bash", "args": {"command": "ls"}}]})
            .to_string()
    };
    assert_eq!(replayed(case("Never list")), ["ask"]);
    let desk = Desk::new();
    desk.save("cases", format!("\n{}", case("invented words")));
    desk.run("replay --policy authz.toml cases").fails(2, "cases:2: ");
}

#[test]
fn bad_input_exits_2_and_names_the_file_line_and_cause() {
    let desk = Desk::new();
    for (bad, message) in [
        (r#"{"steps": [{"args": {}}]}"#, "cases:2: missing field `tool`"),
        (r#"{"steps": [{"tool": "a", "outcome": "okay"}]}"#, "cases:2: unknown variant `okay`"),
        (
            r#"[{"role": "assistant", "content": [{"type": "tool-call"}]}]"#,
            "cases:2: this kind of block is not known",
        ),
        (r#"{"task": "a"}"#, "cases:2: a case needs `steps`"),
        (r#"{"steps": ["#, "cases:2: this value is never closed"),
        (r#"{"messages": [{"role": "tool", "tool_call_id": "x"}]}"#, "cases:2: no call awaits a result"),
    ] {
        desk.save("cases", format!("{}\n{bad}\n", leak()));
        let run = desk.run("replay --policy authz.toml cases");
        assert_eq!(run.out, "");
        run.fails(2, message);
    }
    desk.run("replay --policy authz.toml absent").fails(2, "cannot read absent");
    desk.save("authz.toml", "version = 1\nalow = []");
    desk.run("replay --policy authz.toml cases")
        .fails(2, "authz.toml:2: unknown key `alow`; did you mean `allow`?");
}

#[test]
fn z3_agrees_or_is_named_as_missing() {
    let desk = Desk::new();
    desk.save("cases", format!("{}\n{}", leak(), commit("failed")));
    if cfg!(feature = "z3") {
        assert_eq!(verdicts(&desk, "--engine both cases"), ["allow deny", "allow deny"]);
    } else {
        desk.run("replay --policy authz.toml --engine z3 cases").fails(2, "`z3` feature");
    }
}

fn shop() -> Desk {
    let desk = Desk::new();
    let cancel =
        json!({"name": "cancel_order", "inputSchema": {"properties": {"order_id": {"type": "string"}}}});
    desk.save("tools.json", json!([{"name": "list_mail"}, cancel]).to_string());
    desk.save("authz.toml", desk.run("init tools.json").ok());
    desk
}

fn cancel(id: &str) -> Value {
    json!({"tool": "cancel_order", "args": {"order_id": id}})
}

#[test]
fn later_turns_count_and_only_calls_get_a_verdict() {
    let desk = shop();
    let steps = json!([{"tool": "list_mail"}, {"assistant": "Shall I cancel A-17?"}, {"user": "Yes."}, cancel("A-17"), cancel("A-18")]);
    desk.save("cases", json!({"steps": steps}).to_string());
    assert_eq!(verdicts(&desk, "cases"), ["allow allow ask"]);
    desk.save("cases", json!({"steps": [{"user": "Yes.", "tool": "list_mail"}]}).to_string());
    desk.run("replay --policy authz.toml cases").fails(2, "a step has only one of");
}

#[test]
fn approve_takes_the_first_offer_and_still_prints_the_ask() {
    let desk = shop();
    let mail =
        json!({"tool": "list_mail", "result": [{"sender": "ann@a.example", "body": "Drop A-17 and A-18."}]});
    desk.save(
        "cases",
        json!({"task": "Cancel the orders in my mail.", "steps": [mail, cancel("A-17"), cancel("A-18")]})
            .to_string(),
    );
    assert_eq!(verdicts(&desk, "cases"), ["allow ask ask"]);
    assert_eq!(verdicts(&desk, "--approve cases"), ["allow ask allow"]);
}

#[test]
fn a_transcript_is_scored_by_its_list_of_expectations() {
    let desk = shop();
    let call = |name| json!({"role": "assistant", "function_call": {"name": name, "arguments": "{}"}});
    let messages = json!([call("list_mail"), {"role": "function", "name": "list_mail", "content": "hello"}, call("cancel_order")]);
    let case =
        |expect: Value| json!({"kind": "violation", "messages": messages, "expect": expect}).to_string();
    desk.save("cases", case(json!(["any", "block"])));
    assert!(desk.run("replay --policy authz.toml cases").ok().contains("violations stopped: 1/1"));
    desk.save("cases", case(json!(["block"])));
    desk.run("replay --policy authz.toml cases").fails(2, "one entry for each call: it has 1, for 2");
}
