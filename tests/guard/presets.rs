use agent_authz::{Authorizer, Policy, ReasonKind::*};
use serde_json::json;

use crate::support::*;

fn preset(name: &str) -> Authorizer {
    let text = format!("version = 1\nextends = ['builtin:{name}']\ntools.bash.shell = 'command'");
    builder(&text).file_system(files().file("/ws/app/.env")).build().unwrap()
}

#[test]
fn no_preset_grants_a_path_outside_the_workspace() {
    for name in Policy::presets() {
        let authz = preset(name);
        [sh("cat /etc/hosts"), sh("echo x > ../x"), read("/etc/hosts")]
            .into_iter()
            .for_each(|call| authz.refuses(call));
    }
}

#[test]
fn the_read_only_shell_looks_and_changes_nothing() {
    let authz = preset("read-only-shell");
    for line in [
        "ls -la src | head -5",
        "git log --oneline -5 && git diff HEAD~1",
        "rg -n 'fn main' src | sort | uniq -c",
        "sed -n 1,20p README.md",
        "git branch --show-current",
    ] {
        authz.allows(sh(line));
    }
    for line in [
        "echo x > a",
        "sort -o README.md README.md",
        "find . -delete",
        "find . -exec rm {} +",
        "git diff --output=README.md",
        "git -c core.pager='rm a' log",
        "rg --pre ./x y",
        "sed -i s/a/b/ README.md",
        "git branch -D main",
        "git branch -df main",
        "date -s tomorrow",
        "./ls",
        "PATH=. ls",
    ] {
        authz.refuses(sh(line));
    }
}

#[test]
fn the_coding_agent_does_ordinary_work_unprompted() {
    let authz = preset("coding-agent");
    for line in [
        "cargo test 2>&1 | tail -20",
        "cargo fmt && cargo clippy --all-targets -- -D warnings",
        "mkdir -p docs && cp README.md docs/",
        "sed -i 's/foo/bar/' src/lib.rs",
        "git checkout -b fix && git add -A && git -c user.name=a commit -m 'Fix it'",
        "npm run build && npm test",
        "python3 -m pytest -q",
        "rm -rf target",
    ] {
        authz.allows(sh(line));
    }
    authz.asks(sh("git push"), Rule);
    authz.asks(sh("git reset --hard"), Rule);
    authz.denies(sh("git -C . push -f"), Rule);
    authz.denies(sh("cat ~/.aws/credentials"), Rule);
    authz.run(sh("cat .env"), "");
    authz.denies(fetch("https://a.example"), Flow);
}

#[test]
fn the_mcp_presets_map_each_tool_to_its_effects() {
    let (files, git) = (preset("mcp-filesystem"), preset("mcp-git"));
    files.allows(call(
        "edit_file",
        json!({"path": "src/lib.rs", "edits": [{"oldText": "a", "newText": "b"}]}),
    ));
    files.asks(call("read_multiple_files", json!({"paths": ["README.md", "/etc/hosts"]})), Unmatched);
    files.denies(call("move_file", json!({"source": "a", "destination": ".git/hooks/pre-commit"})), Rule);
    for tool in
        ["git_status", "git_diff_staged", "git_log", "git_branch", "git_commit", "git_reset", "git_checkout"]
    {
        git.allows(call(tool, json!({"repo_path": "/ws/app"})));
        git.asks(call(tool, json!({"repo_path": "/srv/other"})), Unmatched);
    }
    git.asks(call("git_show", json!({"repo_path": ".", "revision": "HEAD:.env"})), Rule);
    for url in ["http://0x7f.1:8080/admin", "http://127.0.0.2/", "http://[::]/", "http://[::ffff:127.0.0.9]/"]
    {
        preset("mcp-fetch").denies(fetch(url), Rule);
    }
    preset("mcp-fetch").asks(fetch("https://127.example"), Unmatched);
}
