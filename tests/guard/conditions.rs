use agent_authz::{Label, ReasonKind::*};
use serde_json::{Value, json};

use crate::support::*;

/// Whether the condition is true, false or cannot be evaluated, told from what an allow and a deny make of it.
fn truth(when: &str, args: Value) -> Option<bool> {
    let allowed = |rules: String| guard(&rules).check(call("t", args.clone())).as_str() == "allow";
    let permits = allowed(format!("allow = [{{ match = 'tool:t', when = {when} }}]"));
    let restricts = !allowed(format!("default = 'allow'\ndeny = [{{ match = 'tool:t', when = {when} }}]"));
    assert!(restricts || !permits, "{when} widened a rule");
    (permits == restricts).then_some(permits)
}

#[test]
fn each_test_of_a_value() {
    for (when, yes, no) in [
        ("one_of = ['a', 'b']", json!("b"), json!("c")),
        ("one_of = [1, 2]", json!("2"), json!(3)),
        ("one_of = [true]", json!("True"), json!(false)),
        ("min = 1, max = 2.5", json!(" 2.5"), json!(0)),
        ("glob = 'release/*'", json!("release/1"), json!("main")),
        ("glob = 'src*..'", json!("src/.."), json!("src/.")),
        ("glob = ['a', 'é*']", json!("é\nb"), json!("b")),
        ("regex = '(?i)^select '", json!("SELECT 1"), json!("drop table t")),
        ("max_length = 2", json!("語語"), json!("abc")),
        ("max_length = 2", json!("[1, 2]"), json!([1, 2, 3])),
        ("max = 5", json!("[1, 5]"), json!([6, 7])),
    ] {
        let when = format!("{{ arg = 'a.b', {when} }}");
        assert_eq!(truth(&when, json!({"a": {"b": yes}})), Some(true), "{when}");
        assert_eq!(truth(&when, json!({"a": {"b": no}})), Some(false), "{when}");
    }
}

#[test]
fn what_cannot_be_evaluated_never_widens_a_rule() {
    for args in
        [json!({}), json!({"n": "many"}), json!({"n": "NaN"}), json!({"n": {"x": 1}}), json!({"n": [1, 9]})]
    {
        assert_eq!(truth("{ arg = 'n', max = 5 }", args.clone()), None, "{args}");
        assert_eq!(truth("{ not = { arg = 'n', max = 5 } }", args.clone()), None, "{args}");
    }
}

#[test]
fn conditions_combine() {
    let either = "{ any = [{ arg = 'n', present = false }, { arg = 'n', max = 5 }] }";
    assert_eq!(truth(either, json!({})), Some(true));
    assert_eq!(truth(either, json!({"n": 6})), Some(false));
    let both = "{ all = [{ arg = 'n', max = 5 }, { not = { arg = 'm', one_of = ['x'] } }] }";
    assert_eq!(truth(both, json!({"n": 1, "m": "y"})), Some(true));
    assert_eq!(truth(both, json!({"m": "x"})), Some(false));
}

#[test]
fn conditions_see_the_session() {
    let when = "{ passed = 'tool:review', since = 'tool:edit', said = 'ship|release', not = { label = 'untrusted' } }";
    let authz = guard(&format!(
        "allow = ['tool:review', 'tool:edit', {{ match = 'tool:deploy', when = {when} }}]\n\
         [tools.review]\nreturns = 'trusted'\n[tools.edit]\nreturns = 'trusted'"
    ));
    let [review, edit, deploy] = ["review", "edit", "deploy"].map(|tool| move || call(tool, json!({})));
    authz.run(review(), "");
    authz.user_said("Do not ship this yet.").unwrap();
    authz.asks(deploy(), Unmatched);
    authz.user_said("Ship it.").unwrap();
    authz.allows(deploy());
    authz.run(edit(), "");
    authz.asks(deploy(), Unmatched);
    authz.run(review(), "");
    authz.observe(Label::UNTRUSTED, "").unwrap();
    authz.asks(deploy(), Unmatched);
}

#[test]
fn conditions_see_what_is_written_and_whether_the_file_is_new() {
    let authz = guard(
        "default = 'allow'\ndeny = [\n\
         { match = 'file:write:**/*.rs', when = { written = true, regex = 'dbg!' } },\n\
         { match = 'file:write:*.md', when = { exists = false } }]",
    );
    authz.allows(write("src/lib.rs", "fn main() {}"));
    authz.denies(write("src/lib.rs", "dbg!(1);"), Rule);
    authz.denies(sh("echo 'dbg!(1);' >> src/lib.rs"), Rule);
    authz.allows(write("README.md", ""));
    authz.denies(write("NOTES.md", ""), Rule);
}

#[test]
fn conditions_see_the_class_and_its_risk() {
    let authz = guard("default = 'allow'\nask = [{ match = 'tool:*', when = { risk = 'high' } }]");
    authz.allows(write("a", ""));
    authz.asks(sh("rm a"), Rule);
    authz.asks(sh("git commit -m x"), Rule);
}

#[test]
fn conditions_see_the_target_and_what_runs_a_command() {
    let authz = guard(
        "default = 'allow'\ndeny = [\n\
         { match = 'exec:python', when = { not = { via = 'exec:uv run' } } },\n\
         { match = 'exec:gh issue create', when = { target = true, regex = '(?i)vulnerab' } }]",
    );
    authz.allows(sh("uv run python a.py"));
    authz.denies(sh("uv run true && python a.py"), Rule);
    authz.allows(sh("gh issue create --title 'A typo'"));
    authz.denies(sh("gh issue create --title 'A Vulnerability'"), Rule);
    authz.refuses(sh("gh issue create --title \"$TITLE\""));
}
