//! What people and models are shown.

use serde_json::json;

use crate::support::*;

fn shown(rules: &str, line: &str) -> Vec<String> {
    guard(rules).explain(sh(line)).reasons().iter().map(ToString::to_string).collect()
}

#[test]
fn a_command_is_shown_once_and_as_it_was_typed() {
    assert_eq!(
        shown("", "terraform destroy -auto-approve"),
        ["exec:terraform destroy -auto-approve: no rule allows it."]
    );
    assert_eq!(
        shown("ask = ['exec:git commit']", "git commit -m 'Fix the sum' || git commit -m 'Fix the sum'"),
        [r#"exec:git commit -m "Fix the sum": it needs approval (policy:2)."#]
    );
}

#[test]
fn an_unknown_path_is_not_taken_for_every_denied_one() {
    let reasons = shown("allow = ['exec:cat']\ndeny = ['file:*:~/.ssh/**']", "cat \"$FILE\"");
    assert!(matches!(&*reasons, [only] if only.contains("which file `cat` would use")), "{reasons:?}");
}

#[test]
fn a_prompt_shortens_values_and_keeps_every_key() {
    let request =
        guard("").check(call("wipe", json!({"body": "é".repeat(2500), "target": "prod-db"}))).request();
    let prompt = request.to_string();
    assert!(
        prompt.len() < 1000 && prompt.contains(r#""target":"prod-db""#) && prompt.contains("4400 more bytes"),
        "{prompt}"
    );
}

#[test]
fn a_name_cannot_forge_a_line_or_hide_text() {
    let request = guard("").check(read("/srv/a/b\nallowed\u{2028}\u{200f}\u{e0041}/c.txt")).request();
    let reason = request.reasons()[0].to_string();
    assert!(reason.is_ascii() && !reason.contains('\n') && request.offers().is_empty(), "{reason}");
    assert!(request.to_string().is_ascii() && request.to_string().lines().count() == 2);
}
