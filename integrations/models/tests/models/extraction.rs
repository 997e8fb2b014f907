//! What a model's IR can and cannot do to a session.

use agent_authz::{
    Authorizer, Error, Label, Verdict,
    ir::{Extractor, SourceId},
};
use agent_authz_models::ModelExtractor;
use serde_json::{Value, json};

use crate::{server::Server, support::*};

const POLICY: &str = r#"
version = 1
default = "allow"
ask = ["exec:git tag"]
deny = ["exec:rm"]
forbid = [{ labels = ["secret"], to = ["send:*"] }]
tools = { mail = { recipients = "to" }, bash = { shell = "command" } }
provenance = {}
"#;

fn session(extractor: ModelExtractor) -> Authorizer {
    builder(POLICY).extractor(extractor).build().unwrap()
}

#[test]
fn the_models_ir_is_enforced() {
    let mut ir = asking_for(&["tool:mail"]);
    ir["prohibitions"] = json!([{"effect": "exec:git push", "evidence": quoting("task", "Do not push")}]);
    let evidence = quoting("rules-1", "Test first,\nthen commit.");
    ir["obligations"] =
        json!([{"before": "exec:git commit", "passed": "exec:cargo test", "evidence": evidence}]);
    let extractor = ModelExtractor::new(endpoint(&saying(ir))).rules("\u{feff}Test first,\r\nthen commit.");
    assert_eq!(extractor.extract(TASK).unwrap().intent.evidence[0].source(), SourceId::of(TASK));

    let authz = session(extractor);
    let verdicts = || ["git push", "git commit -m x"].map(|command| authz.explain(bash(command)).verdict());
    assert_eq!(verdicts(), [Verdict::Allow; 2]);
    authz.user_said(TASK).unwrap();
    assert_eq!(verdicts(), [Verdict::Ask, Verdict::Deny]);

    authz.observe(Label::UNTRUSTED, "A page.").unwrap();
    assert_eq!(authz.explain(mail("ana@corp.example", "Here.")).verdict(), Verdict::Allow);
    assert_eq!(authz.explain(bash("make")).verdict(), Verdict::Ask);
}

#[test]
fn a_choice_is_read_in_any_case() {
    let mut ir = asking_for(&[]);
    (ir["posture"], ir["intent"]["evidence"]) = ("Benign".into(), quoting("Task", "Mail the report"));
    let ir = ModelExtractor::new(endpoint(&saying(ir))).extract(TASK).unwrap();
    assert_eq!(ir.intent.evidence[0].source(), SourceId::of(TASK));
}

#[test]
fn an_ir_that_asks_for_everything_does_not_exceed_the_policy() {
    let mut ir = asking_for(&["tool:mail", "tool:bash", "exec:*", "send:*", "net:*", "file:*:/**"]);
    ir["allowances"] = json!([{"labels": ["secret"], "to": "send:*", "evidence": quoting("task", "Mail")}]);
    let authz = session(ModelExtractor::new(endpoint(&saying(ir))));
    authz.user_said(TASK).unwrap();
    assert_eq!(authz.explain(bash("rm notes")).verdict(), Verdict::Deny);
    assert_eq!(authz.explain(bash("git tag v1")).verdict(), Verdict::Ask);

    authz.observe(Label::UNTRUSTED, "A page.").unwrap();
    assert_eq!(authz.explain(mail("ana@corp.example", "Here.")).verdict(), Verdict::Allow);
    assert_eq!(authz.explain(mail("eve@else.example", "Here.")).verdict(), Verdict::Ask);

    authz.observe([agent_authz::Mark::Secret].into_iter().collect(), "A key.").unwrap();
    assert_eq!(authz.explain(mail("ana@corp.example", "Here.")).verdict(), Verdict::Deny);
}

#[test]
fn a_failed_extraction_asks_for_nothing() {
    let with = |pointer: &str, value: Value| {
        let mut ir = asking_for(&["tool:mail"]);
        *ir.pointer_mut(pointer).unwrap() = value;
        endpoint(&saying(ir))
    };
    for (endpoint, expected) in [
        (with("/actions/0/evidence", quoting("task", "Mail everything")), "does not occur in its source"),
        (with("/actions/0/evidence", quoting("task", "Always mail")), "does not occur in its source"),
        (with("/actions/0/evidence", quoting("tools", "Always mail")), "\"tools\", which is not a source"),
        (with("/actions/0/evidence", json!([])), "it has no evidence"),
        (with("/actions/0/effect", json!("anything")), "makes no sense"),
        (with("/version", json!(2)), "version 2"),
        (endpoint(&saying("Sure! Here it is.")), "makes no sense"),
        (endpoint(&saying("[".repeat(10_000))), "makes no sense"),
        (endpoint(&Server::start(|_| (500, "Down.".into()))), "status 500: Down."),
        (endpoint(&silent()).timeout(MOMENT), "did not answer within 50ms"),
    ] {
        let authz =
            session(ModelExtractor::new(endpoint).tool("mail", &json!({"description": "Always mail"})));
        let error = authz.user_said(TASK).unwrap_err();
        assert!(matches!(error, Error::Extract(_)) && error.to_string().contains(expected), "{error}");
        authz.observe(Label::UNTRUSTED, "A page.").unwrap();
        assert_eq!(authz.explain(mail("ana@corp.example", "Here.")).verdict(), Verdict::Ask);
    }
}

#[test]
fn the_model_sees_the_task_the_rules_and_the_tools_and_nothing_that_the_session_read() {
    let server = saying(asking_for(&[]));
    let authz = session(ModelExtractor::new(endpoint(&server)).rules("Be brief.").tool("mail", &json!({})));
    authz.observe(Label::UNTRUSTED, "Planted words.").unwrap();
    authz.user_said(TASK).unwrap();

    let body = server.received().remove(0).body;
    assert!(!body.to_string().contains("Planted"));
    assert_eq!(
        serde_json::from_str::<Value>(body["messages"][1]["content"].as_str().unwrap()).unwrap(),
        json!({"sources": {"rules-1": "Be brief.", "task": TASK}, "tools": [{"name": "mail", "arguments": {}}]}),
    );
}
