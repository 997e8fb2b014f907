//! Rules that join two calls on a value, facts that expire, and conditions on secrets.

use std::time::Duration;

use agent_authz::{Action, Outcome, Policy, ReasonKind::*};
use serde_json::{Value, json};

use crate::support::*;

const READ_FIRST: &str = r#"
default = "allow"
[[require]]
before = "file:write:{workspace}/**"
passed = "file:read:{workspace}/**"
same_target = true
when = { exists = true }
"#;

const LOOK_UP_FIRST: &str = r#"
default = "allow"
[[require]]
before = "tool:refund"
passed = "tool:get_order"
same_arg = "order"
passed_arg = "id"
within = "10m"
"#;

fn refund(order: impl Into<Value>) -> Action {
    call("refund", json!({"order": order.into()}))
}

fn look_up(id: impl Into<Value>) -> Action {
    call("get_order", json!({"id": id.into()}))
}

#[test]
fn a_file_must_be_read_before_that_same_file_is_edited() {
    let authz = guard(READ_FIRST);
    authz.denies(write("src/lib.rs", ""), Obligation);
    authz.allows(write("src/new.rs", ""));
    authz.run(read("./src/../src/lib.rs"), "");
    authz.allows(write("src/lib.rs", ""));
    authz.denies(write("README.md", ""), Obligation);
    authz.denies(sh("touch src/lib.rs README.md"), Obligation);
}

#[test]
fn only_a_read_that_succeeded_counts() {
    let authz = guard(READ_FIRST);
    authz.run(read("src/lib.rs"), "");
    authz.check(read("README.md")).permit().finish(Outcome::failed("")).unwrap();
    authz.run(sh("ls README.md; cat README.md || true; grep -r x ."), "");
    authz.denies(write("README.md", ""), Obligation);
    authz.allows(write("src/lib.rs", ""));
}

#[test]
fn in_one_line_the_read_must_come_first_and_be_of_that_file() {
    let authz = guard(READ_FIRST);
    authz.allows(sh("cat README.md && echo x >> README.md"));
    for line in [
        "cat src/lib.rs && echo x >> README.md",
        "cat README.md; echo x >> README.md",
        "sed -i s/a/b/ README.md",
    ] {
        authz.denies(sh(line), Obligation);
    }
}

#[test]
fn only_an_order_that_was_looked_up_is_refunded() {
    let authz = guard(LOOK_UP_FIRST);
    authz.run(look_up(7), "");
    authz.run(call("get_order", json!({"id": 8, "order": 9})), "");
    authz.allows(refund("7"));
    authz.allows(refund(json!([7, 8])));
    for other in
        [refund(9), refund(json!([7, 9])), refund(json!([])), refund(Value::Null), call("refund", json!({}))]
    {
        authz.denies(other, Obligation);
    }
}

#[test]
fn each_lookup_expires_by_itself_and_survives_a_restart() {
    let (stores, clock) = (Stores::default(), Clock::default());
    let open =
        || stores.builder(&policy(LOOK_UP_FIRST)).clock(clock.reader()).quick_resume().build().unwrap();
    open().run(look_up("A-1"), "");
    clock.advance(Duration::from_mins(6));
    for _ in 0..20 {
        open().run(look_up("B-2"), "");
    }
    open().allows(refund("A-1"));
    clock.advance(Duration::from_mins(6));
    open().denies(refund("A-1"), Obligation);
    open().allows(refund("B-2"));
}

#[test]
fn a_fact_expires_from_the_time_of_its_check() {
    let rules = [
        "default = 'allow'\nrequire = [{ before = 'exec:git push', passed = 'exec:git fetch', within = '1h' }]",
        "allow = ['exec:git fetch', { match = 'exec:git push', when = { passed = 'exec:git fetch', within = '1h' } }]",
    ];
    for rules in rules {
        let clock = Clock::default();
        let authz = builder(&policy(rules)).clock(clock.reader()).build().unwrap();
        let fetching = authz.check(sh("git fetch")).permit();
        clock.advance(Duration::from_mins(59));
        fetching.finish(Outcome::ok("")).unwrap();
        authz.allows(sh("git push"));
        clock.advance(Duration::from_mins(2));
        authz.refuses(sh("git push"));
        authz.allows(sh("git fetch && git push"));
    }
}

#[test]
fn one_check_need_not_undo_another() {
    let rule = "default = 'allow'\n[[require]]\nbefore = 'exec:git commit'\npassed = 'exec:make lint'\nsince = 'file:write:**'";
    for (more, is_met) in [("", false), ("unaffected_by = 'exec:make docs'", true)] {
        let authz = guard(&format!("{rule}\n{more}"));
        authz.run(sh("make lint"), "");
        authz.run(sh("make docs"), "");
        assert_eq!(authz.explain(sh("git commit")).reasons().is_empty(), is_met);
        authz.run(sh("make docs > README.md"), "");
        authz.denies(sh("git commit"), Obligation);
    }
}

#[test]
fn a_rule_can_ask_whether_the_written_text_holds_a_secret() {
    let secret = "postgres://app:h8Kq2vXw9zLp@db.internal/app";
    let rule = |more| {
        format!(
            "default = 'allow'\ndeny = [{{ match = 'file:write:**', when = {{ written = true, secret = true{more} }} }}]"
        )
    };
    let (strict, lenient) = (guard(&rule("")), guard(&rule(", text_known = true")));
    for authz in [&strict, &lenient] {
        authz.denies(write("a.py", &format!("url = '{secret}'")), Rule);
        authz.denies(sh(&format!("echo {secret} >> a.py")), Rule);
        authz.allows(write("a.py", "url = env('URL')"));
    }
    strict.denies(sh("date > a.py"), Rule);
    lenient.allows(sh("date > a.py"));
}

#[test]
fn a_forbid_with_no_labels_never_takes_the_place_of_the_default() {
    let rule = "[[forbid]]\nto = 'exec:git push'\nverdict = 'ask'";
    guard(&format!("default = 'allow'\n{rule}")).asks(sh("git push"), Rule);
    guard(&format!("default = 'deny'\n{rule}")).denies(sh("git push"), Unmatched);
}

#[test]
fn keys_that_do_not_fit_together_are_named() {
    let cases = [
        ("same_target = true\nsame_arg = 'a'", "not both"),
        ("passed_arg = 'a'", "`passed_arg` needs `same_arg`"),
        ("same_arg = 'a'\nsince = 'tool:c'", "`since` does not go with"),
        ("within = '1h'\nsince = 'tool:c'\nonly_if_changed = true", "does not go with `within`"),
        ("within = 'soon'", "`soon` is not a length of time"),
        ("unaffected_by = 'exec:a'", "`since` is empty"),
    ];
    for (keys, message) in cases {
        let text = format!("version = 1\n[[require]]\nbefore = 'tool:a'\npassed = 'tool:b'\n{keys}");
        let error = text.parse::<Policy>().unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}
