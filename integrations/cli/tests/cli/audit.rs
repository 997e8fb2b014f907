use serde_json::json;

use crate::support::*;

/// A state folder with two sessions, of which one has a mail of unknown outcome.
fn used() -> Desk {
    let desk = Desk::new();
    desk.save("authz.toml", POLICY.replace("\"ask\"", "\"allow\""));
    let mail = |outcome| json!({"tool": "send_email", "args": {"to": "ana@a.example"}, "outcome": outcome});
    let push = json!({"tool": "bash", "args": {"command": "git push -f \u{1b}[2J"}});
    desk.save(
        "cases",
        format!(
            "{}\n{}",
            json!({"steps": [mail("ok"), mail("ok"), push]}),
            json!({"steps": [mail("unknown"), mail("ok")]})
        ),
    );
    let cases = desk.run("replay --policy authz.toml --state state --json cases").json_lines();
    assert_eq!(
        [0, 1].map(|case| cases[case]["steps"][1]["verdict"].as_str().unwrap().to_owned()),
        ["done", "deny"]
    );
    desk
}

#[test]
fn a_state_folder_and_its_export_verify_under_the_signers_key_only() {
    let desk = used();
    let (own, other) = (desk.run("key state/journal.key").ok(), desk.run("key other.key").ok());
    desk.save("export", format!("\u{feff}{}", desk.run("audit export state").ok().replace('\n', "\r\n")));
    for journal in ["state", "export"] {
        assert!(desk.run(&format!("audit verify {journal} --key {}", own.trim())).ok().starts_with("intact"));
        desk.run(&format!("audit verify {journal} --key {}", other.trim()))
            .fails(1, "neither the trusted key");
    }
    desk.save("state/journal.sqlite", "no database");
    desk.run("audit verify state").fails(1, "malformed");
    desk.run("audit verify absent").fails(2, "cannot read absent");
    desk.run("audit verify .").fails(2, "no state folder");
    desk.run("audit export absent").fails(2, "no state folder");
}

#[test]
fn a_changed_or_cut_export_fails_and_names_the_entry() {
    let desk = used();
    let export = desk.run("audit export state").ok();
    let without = |skipped| {
        export
            .lines()
            .enumerate()
            .filter(|&(at, _)| at != skipped)
            .map(|(_, line)| format!("{line}\n"))
            .collect()
    };
    for (text, message) in [
        (export.replacen("would deny", "allow", 1), "entry 6 of chain"),
        (without(2), "line 3: entry 2 of chain"),
        (without(export.lines().count() - 1), "no signed checkpoint"),
    ] {
        desk.save("export", text);
        desk.run("audit verify export").fails(1, message);
    }
}

#[test]
fn a_held_checkpoint_outlives_rotation_and_pruning_and_catches_a_rollback() {
    let desk = used();
    let (first, old) = (desk.run("key state/journal.key").ok(), desk.run("audit export state").ok());
    desk.run("replay --policy authz.toml --state state cases").ok();
    desk.save("held", desk.run("audit checkpoint state").ok());
    desk.save("old", old);
    desk.run("audit verify old --checkpoint held").fails(1, "missing");

    assert_ne!(desk.run("audit rotate state").ok(), first);
    desk.run("audit prune state --older-than 0s").ok();
    desk.run(&format!("audit verify state --key {}", first.trim())).ok();
    assert!(!desk.run("audit show state").ok().contains("send_email"));
}

#[test]
fn show_prints_each_decision_as_plain_text() {
    let shown = used().run("audit show state").ok();
    assert!(shown.contains("would deny bash") && shown.contains("decided by: authz.toml:8"), "{shown}");
    assert!(!shown.contains('\u{1b}'));
}

#[test]
fn an_operator_lists_and_settles_unknown_outcomes() {
    let desk = used();
    let listed = desk.run("effects list state").ok();
    assert!(listed.lines().count() == 1 && listed.contains("send_email"), "{listed}");
    let id = listed.split(' ').next().unwrap();
    desk.run(&format!("effects settle state {id} --by ana")).fails(2, "--done");
    desk.run(&format!("effects settle state {id} --by ana --no-effect")).ok();
    assert_eq!(desk.run("effects list state").ok(), "");
}

#[test]
fn a_connection_string_is_not_taken_for_a_folder_or_repeated() {
    let run = Desk::new().run("audit show postgres://ana:hunter2@db.invalid/app");
    assert!(!run.err.contains("hunter2"));
    run.fails(2, "AGENT_AUTHZ_POSTGRES");
}
