use serde_json::{Map, Value, json};

use crate::support::*;

fn tool_list(tools: &[(&str, &str)]) -> String {
    let tool = |(name, arguments): &(&str, &str)| {
        let properties: Map<_, _> =
            arguments.split_whitespace().map(|key| (key.into(), json!({"type": "string"}))).collect();
        json!({"name": name, "inputSchema": {"type": "object", "properties": properties}, "annotations": {"readOnlyHint": true}})
    };
    json!({"tools": tools.iter().map(tool).collect::<Vec<_>>()}).to_string()
}

fn verdict(desk: &Desk, tool: &str, args: Value) -> Value {
    desk.run_with("explain --policy authz.toml --json", &[tool, &args.to_string()]).json_lines()[0]["verdict"]
        .take()
}

#[test]
fn an_inferred_policy_loads_and_validates() {
    let desk = Desk::new();
    let tools = [
        ("readFile", "filePath"),
        ("munge", "path"),
        ("run", "command cwd"),
        ("a\"\n[b]", "to body"),
        ("ping", ""),
        ("fetch", "url"),
    ];
    desk.save("tools.json", tool_list(&tools));
    let draft = desk.run("init tools.json").ok();
    assert!(draft.contains("builtin:mcp-fetch"), "{draft}");
    desk.save("authz.toml", draft);
    assert_eq!(desk.run("validate --policy authz.toml --tools tools.json").ok(), "valid; tools checked: 6\n");
    assert_eq!(verdict(&desk, "readFile", json!({"filePath": "a"})), "allow");
    assert_eq!(verdict(&desk, "run", json!({"command": "ls"})), "allow");
    assert_eq!(verdict(&desk, "readFile", json!({"filePath": "/etc/hosts"})), "ask");
    assert_eq!(verdict(&desk, "run", json!({"command": "rm -r a"})), "ask");
    assert_eq!(verdict(&desk, "fetch", json!({"url": "http://192.168.0.1/"})), "ask");
    assert_eq!(verdict(&desk, "munge", json!({"path": "a"})), "allow");
    let once_untrusted =
        desk.run_with("explain --policy authz.toml --label untrusted munge", &[r#"{"path": "a"}"#]).ok();
    assert!(once_untrusted.starts_with("ask") && once_untrusted.contains("`asked_by`"), "{once_untrusted}");
}

#[test]
fn init_reads_the_three_forms_of_a_tool_list_alike() {
    let schema = json!({"type": "object", "properties": {"order_id": {"type": "string"}}});
    let function = json!({"name": "cancel_order", "parameters": schema});
    let lists = [
        json!({"result": {"tools": [{"name": "cancel_order", "inputSchema": schema}]}}),
        json!([{"type": "function", "function": function}, {"type": "web_search"}]),
        json!({"tools": [{"type": "function", "name": "cancel_order", "parameters": schema}]}),
        json!([{"name": "cancel_order", "input_schema": schema}]),
    ];
    let desk = Desk::new();
    for list in lists {
        desk.save("tools.json", list.to_string());
        assert!(
            desk.run("init tools.json").ok().ends_with("targets = { order_id = \"identifier\" }\n"),
            "{list}"
        );
    }
    desk.save("tools.json", "{}");
    desk.run("init tools.json").fails(2, "tools.json:1: expected a list of tools");
}

#[test]
fn validate_warns_of_keys_that_would_silently_do_nothing() {
    let desk = Desk::new();
    let output = json!({"properties": {"orders": {"items": {"properties": {"order_id": {}}}}}});
    desk.save("tools.json", json!([{"name": "list", "outputSchema": output}, {"name": "find", "inputSchema": {"properties": {"recipient": {}}}}]).to_string());
    let validate = |policy: &str, more: &str| {
        desk.save("authz.toml", format!("version = 1\n{policy}"));
        desk.run(&format!("validate --policy authz.toml{more}"))
    };
    validate("tools.'get_*'.read_only = true", "").fails(0, "only a tool of exactly that name");
    validate("tools.a.targets.to = 'adress'", "").fails(0, "did you mean `address`?");
    validate("tools.list.vouches.ordr_id = 'order'", " --tools tools.json")
        .fails(0, "has no field `ordr_id`; did you mean `order_id`?");
    validate("tools.find.vouches.recipent = 'address'", " --tools tools.json")
        .fails(0, "did you mean `recipient`?");
}

#[test]
fn validate_names_arguments_that_a_tool_does_not_have() {
    let desk = Desk::new();
    desk.save("tools.json", tool_list(&[("copy", "source destination"), ("rows", "limit")]));
    let validate = |policy: &str| {
        desk.save("authz.toml", format!("version = 1\n{policy}"));
        desk.run("validate --policy authz.toml --tools tools.json")
    };
    validate("tools.copy.read = 'sorce'")
        .fails(1, "authz.toml:2: `copy` has no argument `sorce`; did you mean `source`?");
    validate("deny = [{ match = 'tool:rows', when = { arg = 'limt', min = 9 } }]")
        .fails(1, "`limt`; did you mean `limit`?");
    validate("tools.copy.read = 'source'")
        .fails(0, "an argument `destination` that the policy says nothing of");
    validate("tools.row.read_only = true").fails(0, "there is no tool `row`; did you mean `rows`?");
    desk.save("tools.json", "{\"tools\": [\n{\"title\": \"a\"}]}");
    validate("").fails(2, "tools.json:2: missing field `name`");
}

#[test]
fn explain_shows_the_capabilities_and_the_reasons() {
    let desk = Desk::new();
    let shown =
        desk.run_with("explain --policy authz.toml bash", &[r#"{"command": "git -C . push -f"}"#]).ok();
    assert!(
        shown.starts_with("deny\n")
            && shown.contains("needs  exec:git -C . push -f")
            && shown.contains("authz.toml:8"),
        "{shown}"
    );
    let shown = desk
        .run_with("explain --policy authz.toml --label secret fetch", &[r#"{"url": "docs.example.com"}"#])
        .ok();
    assert!(shown.contains("`secret` data may not go there"), "{shown}");
    desk.run("explain --policy authz.toml bash ls").fails(2, "the arguments are not JSON");
}

#[test]
fn the_published_schemas_are_current() {
    let desk = Desk::new();
    let hint = "write the output of `agent-authz schema` to schemas/";
    assert!(desk.run("schema").ok() == include_str!("../../../../schemas/policy.schema.json"), "{hint}");
    assert!(desk.run("schema --ir").ok() == include_str!("../../../../schemas/ir.schema.json"), "{hint}");
}
