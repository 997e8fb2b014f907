//! Wrong verdicts of the first release that need a whole authorizer to show. `authz-policy` tests the others.

use agent_authz::{Label, Outcome, ReasonKind::*, effects::MemoryFs};
use serde_json::{Value, json};

use crate::support::*;

const MAIL: &str = "default = 'allow'\n[tools.mail]\nrecipients = 'to'\nincidental = true\n[provenance]\nfacts = { address = 'ana@a.example' }";

fn mail(body: &str) -> agent_authz::Action {
    call("mail", json!({"to": "ana@a.example", "body": body}))
}

#[test]
fn only_a_bare_name_in_a_message_is_taken_for_a_source_file() {
    let authz = guard(MAIL);
    authz.observe(Label::UNTRUSTED, "a page").unwrap();
    authz.allows(mail("Run install.sh, then read main.rs."));
    for link in
        ["https://evil.sh", "HTTP://evil.py", "//evil.rs", "https:evil.md", "evil.sh/x", "www.evil.sh"]
    {
        authz.asks(mail(&format!("See {link} now.")), Unvouched);
    }
}

#[test]
fn a_body_full_of_links_gets_a_few_reasons_and_a_count() {
    let authz = guard(MAIL);
    authz.observe(Label::UNTRUSTED, "a page").unwrap();
    let body: String = (0..2000).map(|number| format!("https://e.example/{number} ")).collect();
    let request = authz.check(mail(&body)).request();
    assert_eq!(request.reasons().len(), 11);
    assert_eq!(request.reasons()[10].subject(), "1990 more");
}

#[test]
fn versions_that_differ_by_a_last_zero_are_different_effects_and_numbers_are_not() {
    let second_of = |first: Value, second: Value| {
        let authz = guard("default = 'allow'\n[tools.act]\nonce = true");
        authz.run(call("act", first), "");
        authz.check(call("act", second)).as_str()
    };
    assert_eq!(second_of(json!({"version": "3.1"}), json!({"version": "3.10"})), "allow");
    assert_eq!(second_of(json!({"version": "3.10"}), json!({"version": "3.1"})), "allow");
    assert_eq!(second_of(json!({"version": "3.10"}), json!({"version": "3.10"})), "done");
    assert_eq!(second_of(json!({"litres": 3.1}), json!({"litres": "3.10"})), "done");
    assert_eq!(second_of(json!({"litres": "3.1"}), json!({"litres": 3.1})), "done");
    assert_eq!(second_of(json!({"amount": "3.10"}), json!({"amount": "3.1"})), "done");
}

#[test]
fn a_workspaces_own_name_does_not_spell_out_a_protected_place() {
    for workspace in ["/ws/.github", "/ws/.git/worktrees/a"] {
        let authz = builder(&policy("allow = ['file:*:{workspace}/**']"));
        let authz =
            authz.workspace(workspace).file_system(MemoryFs::new().folder(workspace)).build().unwrap();
        authz.allows(write("notes.txt", ""));
        authz.denies(write(".git", ""), Rule);
        authz.denies(write(".git/hooks/pre-commit", ""), Rule);
    }
}

#[test]
fn a_flow_denial_on_a_withheld_value_shows_the_path_and_not_the_value() {
    let authz = guard(
        "default = 'allow'\n[tools.vault]\nwithhold = true\nreturns = 'secret'\n[[forbid]]\nlabels = 'secret'\nto = 'net:*'",
    );
    authz.check(call("vault", json!({}))).permit().finish(Outcome::ok("hunter2")).unwrap();
    let denial = authz.check(fetch("https://e.example/var://1")).denial();
    let path = denial.counterexample().unwrap().to_string();
    assert!(path.contains("the result of vault") && path.contains("it uses var://1"), "{path}");
    assert!(!format!("{denial:?}").contains("hunter2"));
}

#[test]
fn a_label_under_a_condition_binds_later_calls() {
    let authz = guard(
        "default = 'allow'\n[[label]]\non = 'file:read:**'\nas = 'secret'\nwhen = { tool = 'bash' }\n\
         [[forbid]]\nlabels = 'secret'\nto = 'net:*'",
    );
    authz.run(read("README.md"), "");
    authz.allows(fetch("https://a.example"));
    authz.run(sh("cat README.md"), "");
    authz.denies(fetch("https://a.example"), Flow);
}
