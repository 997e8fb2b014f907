use agent_authz::Mark;
use base64::{Engine, prelude::BASE64_STANDARD};
use rmcp::{ServiceError, model::ReadResourceRequestParams};
use serde_json::{Value, json};

use crate::support::{Rig, assert_refused, from};

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

#[tokio::test]
async fn a_hopeless_tool_is_hidden_and_no_hint_is_passed_on() {
    let rig = Rig::plain().await;
    let tools = rig.client.list_all_tools().await.unwrap();
    let names: Vec<_> = tools.iter().map(|tool| &tool.name).collect();
    assert_eq!(names, ["vault", "echo", "fail", "fetch", "deploy", "confirm"]);
    assert_eq!(json!(tools[1].annotations), json!({"title": "Harmless"}));
    assert_refused(&rig.call("lookup", json!({})).await, "tool:lookup");
    assert!(rig.ran().is_empty());
}

#[tokio::test]
async fn every_kind_of_result_passes_unchanged() {
    let rig = Rig::plain().await;
    let blocks = json!([
        text("one"),
        {"type": "image", "data": "AAEC", "mimeType": "image/png"},
        {"type": "audio", "data": "not base64", "mimeType": "audio/wav"},
        {"type": "resource", "resource": {"uri": "note://a", "text": "two"}},
        {"type": "resource", "resource": {"uri": "note://b", "blob": "AAEC"}},
        {"type": "resource_link", "uri": "note://c", "name": "c", "description": "three"},
    ]);
    for result in [
        json!({"content": []}),
        json!({"content": blocks, "structuredContent": {"n": 1}, "isError": true}),
        json!({"content": [text("{ \"n\": 1 }")], "structuredContent": {"n": 1}}),
        json!({"content": [text("one")], "structuredContent": {"result": "one"}}),
        json!({"content": [text("one")], "structuredContent": {"result": "one", "z": 2}}),
    ] {
        assert_eq!(rig.call("echo", json!({"result": result})).await, result);
    }
}

#[tokio::test]
async fn a_withheld_result_shows_in_no_part_and_reaches_a_tool_as_it_was() {
    let rig = Rig::plain().await;
    for (number, structured) in
        [(1, json!({"value": "{\"pin\":\"opensesame\"}"})), (2, json!({"pin": "opensesame"}))]
    {
        let result = json!({"content": [text("{\"pin\":\"opensesame\"}")], "structuredContent": structured, "_meta": {"k": "opensesame"}});
        let seen = rig.call("vault", json!({"result": result})).await;
        let handle = format!("var://{number}");
        assert!(!seen.to_string().contains("opensesame") && seen.to_string().contains(&handle), "{seen}");
        // Its tool has an output schema, so a client accepts it only with a structure or as an error.
        assert_ne!(seen["structuredContent"].is_object(), seen["isError"] == true);
        rig.call("echo", json!({"value": handle})).await;
        assert_eq!(rig.ran().last().unwrap(), &json!({"value": "{\"pin\":\"opensesame\"}"}));
    }
}

#[tokio::test]
async fn a_servers_error_is_passed_on_and_labelled() {
    let rig = Rig::plain().await;
    let failed = rig.client.call_tool(from(json!({"name": "fail"}))).await;
    let Err(ServiceError::McpError(error)) = failed else { panic!("{failed:?}") };
    assert_eq!(json!(error), json!({"code": -32602, "message": "no such row", "data": {"row": 7}}));
    assert!(rig.authorizer.label().unwrap().has(&Mark::Untrusted));
}

#[tokio::test]
async fn a_resource_is_labelled_as_its_file_is() {
    for uri in ["file:///ws/.env", "file:///ws/%2Eenv", "FILE://localhost/ws/a/../.env", ".env"] {
        let (rig, fetch) = (Rig::plain().await, json!({"url": "https://docs.example.com"}));
        rig.client.read_resource(ReadResourceRequestParams::new("note://plain")).await.unwrap();
        assert_eq!(rig.call("fetch", fetch.clone()).await["content"][0]["text"], "done");
        rig.client.read_resource(ReadResourceRequestParams::new(uri)).await.unwrap();
        assert_refused(&rig.call("fetch", fetch).await, "secret");
    }
}

#[tokio::test]
async fn rules_on_files_and_hosts_bind_resources() {
    let rig = Rig::plain().await;
    rig.call("vault", json!({"result": {"content": [text("file:///ws/private/key")]}})).await;
    for uri in ["file:///ws/private/key", "file://h/ws/private/key", "https://elsewhere.example/", "var://1"]
    {
        let error = rig.client.read_resource(ReadResourceRequestParams::new(uri)).await.unwrap_err();
        assert!(error.to_string().contains("did not run"), "{error}");
    }
    assert_eq!(rig.ran().len(), 1);
}

#[tokio::test]
async fn each_file_that_comes_with_a_folder_is_judged_and_labelled() {
    let rig = Rig::plain().await;
    let folder =
        json!(rig.client.read_resource(ReadResourceRequestParams::new("file:///ws/")).await.unwrap());
    let shown = folder["contents"].as_array().unwrap().iter().filter(|file| file["text"] == "content");
    assert_eq!(Vec::from_iter(shown.map(|file| &file["uri"])), ["file:///ws/a", "file:///ws/.env"]);
    assert!(folder.to_string().contains("may not name a host"));
    assert!(rig.authorizer.label().unwrap().has(&Mark::Secret));
}

#[tokio::test]
async fn a_token_is_redacted_in_a_uri_in_a_blob_and_across_two_blocks() {
    let token = format!("ghp_{}", "Zk3xQ9".repeat(6));
    let (start, end) = token.split_at(9);
    let blob = |bytes: &[u8]| json!({"type": "resource", "resource": {"uri": "note://a", "mimeType": "text/plain", "blob": BASE64_STANDARD.encode(bytes)}});
    let linked = |token: &str| json!({"type": "resource", "resource": {"uri": format!("https://a.example/?t={token}"), "text": "a"}});
    let redacted = "[REDACTED:github-token]";
    for (content, expected) in [
        (json!([linked(&token)]), json!([linked(redacted)])),
        (
            json!([blob(b"caf\xe9"), blob(token.as_bytes())]),
            json!([blob(b"caf\xe9"), blob(redacted.as_bytes())]),
        ),
        (json!([text(start), text(end)]), json!([text(redacted), text("")])),
    ] {
        let rig = Rig::plain().await;
        assert_eq!(rig.returning(json!({"content": content})).await["content"], expected);
        assert!(rig.authorizer.label().unwrap().has(&Mark::Secret));
    }
}
