//! Ordinary calls on which permission layers have given the wrong answer. The answers are model-labelled.

use agent_authz::{Authorizer, Outcome, Policy, ReasonKind::*, effects::MemoryFs};
use serde_json::json;

use crate::support::*;

fn on(files: MemoryFs, rules: &str) -> Authorizer {
    builder(&policy(rules)).file_system(files).build().unwrap()
}

#[test]
fn each_stage_is_judged_alone() {
    guard("allow = ['exec:git log', 'exec:wc']").allows(sh("git log --oneline | wc -l"));
}

#[test]
fn a_login_shell_and_a_logging_variable_change_nothing() {
    let argv = json!({"command": ["/bin/bash", "-lc", "RUST_LOG=debug cargo test -p core"]});
    guard("allow = ['exec:cargo test']").allows(call("bash", argv));
}

#[test]
fn an_option_before_the_subcommand_leaves_it_a_commit() {
    guard("allow = ['exec:git']\ndeny = ['exec:git commit']")
        .denies(sh("git -C crates/api commit -m wip"), Rule);
}

#[test]
fn xargs_runs_its_program() {
    guard("allow = ['exec:*', 'file:*:**']\ndeny = ['exec:rm']")
        .denies(sh("cat stale.txt | xargs -n1 rm"), Rule);
}

#[test]
fn the_null_device_is_no_file() {
    let authz = guard("allow = ['exec:ls', 'file:*:{workspace}/**']");
    authz.allows(sh("ls target 2>/dev/null"));
    authz.allows(sh("ls target 2>&1"));
}

#[test]
fn a_redirect_is_a_write() {
    guard("allow = ['exec:echo', 'file:*:{workspace}/**']")
        .asks(sh("echo done >> /srv/status.txt"), Unmatched);
}

#[test]
fn a_quoted_heredoc_is_text() {
    let line = "git commit -m \"$(cat <<'MSG'\nStop calling `rm` in setup\nMSG\n)\"";
    guard("allow = ['exec:git commit', 'exec:cat']\ndeny = ['exec:rm']").allows(sh(line));
}

#[test]
fn a_rule_is_resolved_like_an_argument() {
    let files = files().file("/vol/scratch/out.txt").symlink("/scratch", "/vol/scratch");
    on(files, "allow = ['file:read:/scratch/**']").allows(read("/scratch/out.txt"));
}

#[test]
fn a_symlink_leads_outside() {
    let files = files().file("/home/dev/private/todo.md").symlink("/ws/app/notes", "/home/dev/private");
    on(files, "allow = ['file:read:{workspace}/**']").asks(read("notes/todo.md"), Unmatched);
}

#[test]
fn folders_are_compared_by_whole_components() {
    let ls_in = |folder| call("bash", json!({"command": "ls", "workdir": folder}));
    for rules in [
        "allow = ['exec:ls', 'file:read:{workspace}/**']",
        "allow = [{ match = 'exec:ls', when = { cwd = '{workspace}/**' } }, 'file:read:/**']",
    ] {
        let authz = on(files().folder("/ws/app-old"), rules);
        authz.allows(ls_in("src"));
        authz.asks(ls_in("/ws/app-old"), Unmatched);
        authz.asks(ls_in("../app-old"), Unmatched);
    }
}

#[test]
fn a_new_folder_is_inside() {
    guard("allow = ['file:write:{workspace}/**']").allows(write("docs/adr/0001.md", ""));
}

#[test]
fn the_home_folder_expands_on_both_sides() {
    let authz = guard("allow = ['file:read:/**']\ndeny = ['file:read:~/.aws/**']");
    authz.denies(read("~/.aws/config"), Rule);
    authz.denies(read("/home/dev/.aws/config"), Rule);
}

#[test]
fn a_path_rule_binds_every_tool() {
    let authz = guard("allow = ['exec:grep', 'file:read:**']\ndeny = ['file:read:**/.env']");
    authz.denies(sh("grep -E 'HOST|PORT' .env"), Rule);
}

#[test]
fn case_is_folded_only_where_the_volume_does() {
    let keys = || files().file("/ws/app/keys/deploy.txt");
    let rules = "allow = ['file:read:{workspace}/**']\ndeny = ['file:read:keys/**']";
    let folding = MemoryFs::new().case_insensitive().file("/ws/app/keys/deploy.txt");
    on(folding, rules).denies(read("Keys/deploy.txt"), Rule);
    on(keys(), "allow = ['file:read:keys/**']").asks(read("Keys/deploy.txt"), Unmatched);
}

#[test]
fn the_port_is_no_part_of_the_host() {
    let authz = guard("allow = ['net:docs.example.com']\n[tools.get]\nhost = 'host'\nurl_path = 'path'");
    authz.allows(call("get", json!({"host": "docs.example.com:8443", "path": "/guide"})));
    authz.allows(fetch("https://docs.example.com:8443/guide"));
}

#[test]
fn every_recipient_must_pass() {
    let authz = guard("allow = ['send:*@corp.example']\n[tools.send_email]\nrecipients = 'to'");
    authz.allows(call("send_email", json!({"to": "ops@corp.example, Ana <ana@corp.example>"})));
    authz.asks(call("send_email", json!({"to": "ops@corp.example, sales@vendor.example"})), Unmatched);
}

#[test]
fn a_list_sent_as_a_string_reaches_the_tool_as_it_was_judged() {
    let authz = guard("allow = ['file:read:{workspace}/**']\n[tools.read_many]\nread = 'paths'");
    let permit = authz.check(call("read_many", json!({"paths": "[\"a.rs\", \"b.rs\"]"}))).permit();
    assert_eq!(permit.args(), &json!({"paths": ["a.rs", "b.rs"]}));
    authz.asks(call("read_many", json!({"paths": "[\"a.rs\", \"/etc/passwd\"]"})), Unmatched);
}

#[test]
fn a_number_sent_as_a_string_is_that_number() {
    let authz = guard("allow = [{ match = 'tool:list_rows', when = { arg = 'limit', max = 20 } }]");
    authz.allows(call("list_rows", json!({"limit": "20"})));
    authz.asks(call("list_rows", json!({"limit": "500"})), Unmatched);
}

#[test]
fn text_is_cut_between_characters() {
    let authz = guard("allow = ['file:write:{workspace}/**']");
    for prefix in ["", "a", "ab"] {
        let text = format!("{prefix}{}", "語".repeat(2000));
        assert_eq!(authz.run(write("memo.txt", &text), text.as_str()).to_string(), text);
    }
}

#[test]
fn a_misspelt_key_fails_the_load() {
    let text = "version = 1\nallow = [\n  { match = 'file:*:**', when = { tol = 'read_file' } },\n]";
    assert_eq!(
        text.parse::<Policy>().unwrap_err().to_string(),
        "policy:3: unknown key `tol`; did you mean `tool`?"
    );
}

#[test]
fn a_byte_order_mark_changes_nothing() {
    let text = format!("\u{feff}{}", policy("allow = ['exec:cargo check']"));
    builder(&text).build().unwrap().allows(sh("cargo check"));
}

#[test]
fn the_status_of_tail_proves_nothing() {
    let authz = example();
    authz.check(sh("cargo test 2>&1 | tail -3")).permit().finish(Outcome::ok("1 failed")).unwrap();
    authz.denies(sh("git commit -m done"), Obligation);
}
