use authz_policy::{
    Policy, ReasonKind,
    Verdict::{self, Allow, Ask, Deny},
    eval::Engines,
};
use fava_graph::{Candidate, Cause, Counterexample, Engine, EngineError, Graph, RuleId, Ruling};
use ifc_lattice::Mark;
use serde_json::{Value, json};

use crate::fixture::{Session, call, compile};

fn sh(command: &str) -> (&'static str, Value) {
    ("bash", json!({"command": command}))
}

fn verdict(rules: &str, action: (&str, Value)) -> Verdict {
    let policy = compile(rules);
    Session::default().evaluate(&policy, &call(&policy, &action)).assessment().verdict()
}

#[test]
fn deny_beats_ask_beats_allow_beats_the_default() {
    let read = || ("read", json!({"path": "a"}));
    let rules =
        |lists: &[&str]| lists.iter().map(|list| format!("{list} = ['file:read:a']\n")).collect::<String>();
    assert_eq!(verdict("", read()), Ask);
    assert_eq!(verdict(&rules(&["allow"]), read()), Allow);
    assert_eq!(verdict(&rules(&["allow", "ask"]), read()), Ask);
    assert_eq!(verdict(&rules(&["allow", "ask", "deny"]), read()), Deny);
}

#[test]
fn a_conditional_obligation_binds_a_searched_tree() {
    let rules = |tool| {
        format!(
            "default = 'allow'\n[[require]]\nbefore = 'file:read:vault/**'\npassed = 'exec:unlock'\nwhen = {{ tool = '{tool}' }}"
        )
    };
    assert_eq!(verdict(&rules("bash"), sh("grep -r x vault")), Deny);
    assert_eq!(verdict(&rules("read"), sh("grep -r x vault")), Allow);
}

#[test]
fn an_obligation_asks_about_a_command_that_a_script_may_run() {
    let rules = "default = 'allow'\n[[require]]\nbefore = 'exec:git commit'\npassed = 'exec:cargo test'";
    assert_eq!(verdict(rules, sh(r#"python3 -c "import os; os.system('git commit -m x')""#)), Ask);
    assert_eq!(verdict(rules, sh("git commit -m x")), Deny);
}

#[test]
fn a_write_to_a_tree_that_may_hold_a_denied_file_asks() {
    assert_eq!(verdict("default = 'allow'\ndeny = ['file:write:vault/new']", sh("tar -xf a.tar")), Ask);
}

#[test]
fn a_label_rule_applies_under_its_condition_and_when_that_cannot_be_evaluated() {
    let policy =
        compile("[[label]]\non = 'tool:query'\nas = 'pii'\nwhen = { arg = 'table', one_of = ['people'] }");
    let marks =
        |args| Session::default().evaluate(&policy, &call(&policy, &("query", args))).marks().to_vec();
    assert_eq!(marks(json!({"table": "people"})), [Mark::Pii]);
    assert_eq!(marks(json!({"table": "parts"})), []);
    assert_eq!(marks(json!({})), [Mark::Pii]);
}

#[test]
fn many_reasons_that_are_alike_become_a_few_and_a_count() {
    let policy = compile("");
    let action = ("read", json!({"path": Vec::from_iter((0..50).map(|number| format!("f{number}")))}));
    let evaluation = Session::default().evaluate(&policy, &call(&policy, &action));
    let reasons = evaluation.assessment().reasons();
    assert_eq!(reasons.len(), 11);
    assert_eq!(reasons[10].to_string(), "40 more: no rule allows it.");
}

#[test]
fn too_many_large_regexes_are_refused_before_any_is_compiled() {
    let rules = (0..10_000)
        .map(|n| format!("{{ match = 'tool:t', when = {{ arg = 'a', regex = '\\w{{9}}{n}' }} }},\n"));
    let error =
        format!("version = 1\nallow = [\n{}]", rules.collect::<String>()).parse::<Policy>().unwrap_err();
    assert!(error.to_string().contains("at most 10000000 characters and ranges"), "{error}");
}

/// Gives one ruling, whatever it is asked.
#[derive(Debug)]
struct Fixed(Ruling);

impl Engine for Fixed {
    fn authorize(&mut self, _: &Graph, _: &Candidate) -> Result<Ruling, EngineError> {
        Ok(self.0.clone())
    }
}

#[test]
fn a_ruling_that_cannot_be_matched_up_denies() {
    let policy = compile(
        "default = 'allow'\n[[require]]\nbefore = 'tool:*'\npassed = 'tool:x'\nwhen = { tool = 'none' }",
    );
    let sink = "net:elsewhere.example".parse().unwrap();
    let stray =
        Counterexample::new(RuleId { layer: 0, index: 0 }, "rule".into(), sink, Cause::Unmet("x".into()));
    for (ruling, cross_checks, kind) in [
        (Ruling::Refused(vec![stray]), false, ReasonKind::Obligation),
        (Ruling::Refused(Vec::new()), false, ReasonKind::Internal),
        (Ruling::Granted(Vec::new()), true, ReasonKind::Internal),
    ] {
        let engines = Engines::with_solver(Box::new(Fixed(ruling)), cross_checks);
        let evaluation =
            Session::default().evaluate_with(engines, &policy, &call(&policy, &("other", json!({}))));
        assert_eq!(evaluation.assessment().verdict(), Deny);
        assert_eq!(evaluation.assessment().reasons()[0].kind(), kind);
    }
}
