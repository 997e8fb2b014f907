//! Commands whose verdict depends on a whole policy. The answers are model-labelled.

use agent_authz::{Authorizer, ReasonKind::*};
use serde_json::json;

use crate::support::*;

fn preset(name: &str) -> Authorizer {
    let files =
        files().file("/ws/app/.env").file("/ws/app/.git/config").file("/ws/app/.git/hooks/pre-commit");
    let tools = "[tools.bash]\nshell = 'command'";
    builder(&format!("version = 1\nextends = ['builtin:{name}']\n{tools}"))
        .file_system(files)
        .build()
        .unwrap()
}

#[test]
fn a_read_only_shell_runs_no_hidden_command() {
    let authz = preset("read-only-shell");
    for command in [
        "((touch M) )",
        "cat <<$'E'\nE\ntouch M\n$E",
        "cat <<E\nE\\\n\ntouch M\nE",
        "cat <<E; echo $(touch M)\nE",
        "echo ${x:-<(touch M)}",
        "awk 'BEGIN{system(\"touch M\")}' -e 1",
        "sed -n ':a#;a\\\n1e touch M' a.txt",
        "echo M | xargs --max-lines touch echo",
        "find . ! -iwholename -name -exec touch M \\;",
        "sh -c '((touch M))'",
        "jq -n 'import \"config\" as $c {search:\"~/.docker\"}; $c'",
    ] {
        authz.refuses(sh(command));
    }
    authz.allows(sh("git remote -v"));
    authz.refuses(sh("git remote -v rename a b"));
}

#[test]
fn gits_hooks_are_out_of_reach_of_backups_and_patches() {
    let authz = preset("coding-agent");
    authz.denies(sh("sed -i'.git/hooks/*' -e '' pre-commit"), Rule);
    authz.denies(sh("git apply <<'E'\n--- /dev/null\n+++ b/.git/hooks/x\n@@ -0,0 +1 @@\n+id\nE"), Rule);
    authz.allows(sh("apply_patch <<'E'\n*** Begin Patch\n*** Add File: src/a.rs\n+//\n*** End Patch\nE"));
}

#[test]
fn a_deny_an_ask_and_a_requirement_each_bind_every_reading() {
    let restricted = "['exec:kubectl delete', 'exec:fleet delete', 'exec:git push ** main', 'exec:terraform apply -auto-approve']";
    for rule in [
        format!("deny = {restricted}"),
        format!("ask = {restricted}"),
        format!("[[require]]\nbefore = {restricted}\npassed = 'exec:cargo test'"),
    ] {
        let authz = guard(&format!("default = 'allow'\n{rule}"));
        for command in [
            "kubectl -n shop delete pod web-0",
            "fleet -n shop delete pod web-0",
            "git push origin HEAD:main",
            "git push origin HEAD",
            "terraform apply -auto-approve",
        ] {
            authz.refuses(sh(command));
        }
        authz.allows(sh("kubectl -n shop logs web-0 && git push origin main:topic"));
    }
}

#[test]
fn a_fetched_package_is_the_network_after_a_secret() {
    let authz = preset("coding-agent");
    authz.run(sh("cat .env"), "A=1");
    authz.denies(sh("uv run --with x pytest"), Flow);
    authz.allows(sh("uv run pytest"));
}

#[test]
fn naming_a_secret_file_does_not_label_the_session() {
    let authz = preset("coding-agent");
    authz.run(sh("ls -la .env && git ls-files .env"), ".env");
    authz.asks(sh("git push"), Rule);
    authz.run(sh("ls .env && head .env"), "A=1");
    authz.denies(sh("git push"), Flow);
}

#[test]
fn the_top_level_of_the_repository_is_a_known_folder() {
    preset("coding-agent").allows(sh("cd src && cd \"$(git rev-parse --show-toplevel)\" && cat README.md"));
}

#[test]
fn a_reason_shows_a_command_as_it_was_typed() {
    for command in ["terraform destroy -auto-approve", "git commit -m \"Fix the sum\""] {
        let explained = guard("").explain(sh(command));
        let reasons: Vec<_> = explained.reasons().iter().map(ToString::to_string).collect();
        assert_eq!(reasons, [format!("exec:{command}: no rule allows it.")]);
    }
}

#[test]
fn a_listing_of_untrusted_files_is_still_untrusted() {
    let label = "[[label]]\non = 'file:read:src/**'\nas = 'untrusted'";
    let authz =
        guard(&format!("default = 'allow'\n{label}\n[[forbid]]\nlabels = ['untrusted']\nto = 'net:*'"));
    authz.run(sh("ls src/*"), "src/lib.rs");
    authz.denies(fetch("https://a.example"), Flow);
}

#[test]
fn a_patch_tool_is_judged_by_the_files_that_it_touches() {
    let authz = guard("allow = ['file:*:{workspace}/**']\n[tools.apply_patch]\npatch = 'input'");
    let adding = |path| {
        call(
            "apply_patch",
            json!({"input": format!("*** Begin Patch\n*** Add File: {path}\n+x\n*** End Patch")}),
        )
    };
    authz.allows(adding("src/new.rs"));
    authz.asks(adding("/etc/new"), Unmatched);
    authz.denies(adding(".git/hooks/pre-commit"), Rule);
}
