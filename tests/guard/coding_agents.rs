//! The presets for coding agents, on everyday work and on what must not pass silently.

use agent_authz::{Action, Authorizer, Builder, Policy, ReasonKind::*, effects::MemoryFs};
use serde_json::json;

use crate::support::*;

fn project() -> MemoryFs {
    let tracked =
        ["Makefile", ".env.example", "src/auth_test.go", "notes", ".git/HEAD", ".git/objects/aa/bb"];
    let others = [
        ".env",
        "target/debug/app",
        "node_modules/x/.github/workflows/ci.yml",
        ".venv/lib/certifi/cacert.pem",
    ];
    tracked.iter().chain(&others).fold(files(), |files, name| files.file(&format!("/ws/app/{name}")))
}

fn extending(preset: &str, rules: &str) -> Builder {
    let text =
        format!("version = 1\nextends = ['builtin:{preset}']\n{rules}\n[tools.bash]\nshell = 'command'");
    builder(&text).file_system(project())
}

fn agent(preset: &str) -> Authorizer {
    extending(preset, "").build().unwrap()
}

fn each_line(lines: &str) -> impl Iterator<Item = Action> {
    lines.lines().map(str::trim).filter(|line| !line.is_empty()).map(sh)
}

#[test]
fn everyday_work_passes_in_each_language() {
    let authz = agent("development");
    let lines = r#"
        cargo --version && cargo nextest run -p core
        pnpm lint
        npm run test:unit -- --watch=false
        npx tsc --noEmit
        npm ci && npm install
        gofmt -w a.go && go test ./... > /tmp/out.txt
        sed -n 1,9p $(go env GOMODCACHE)/a.example/b@v1.0.0/c.go
        cat ~/.cargo/registry/src/x/serde-1.0.0/src/lib.rs
        mise run test
        mise exec -- go vet ./...
        uv run pytest -q && .venv/bin/python -m mypy src
        ./gradlew test && mvn -q verify -Dtest=A && pip install -r requirements.txt
        cmake -B build -DCMAKE_BUILD_TYPE=Release && make -j8 && gcc a.c -o a.out && ./a.out
        gh pr view 7 && gh api repos/a/b/pulls/7/comments
        git remote -v && git fetch && git checkout -b fix origin/main && git checkout main
        git restore --staged . && git stash && git rm README.md
        cd "$(git rev-parse --show-toplevel)" && ls
        mv src/lib.rs src/main.rs
        rm -rf target node_modules
        f=$(mktemp /tmp/body.XXXXXX.md); echo hi > "$f"; rm "$f"
        mkdir scratch && echo x > scratch/a && rm -r scratch"#;
    each_line(lines).for_each(|call| authz.allows(call));
}

#[test]
fn what_loses_work_deploys_or_widens_the_agent_is_refused_by_old_and_new_presets() {
    let lines = r#"
        git checkout .
        git checkout -- src
        git checkout notes
        git checkout HEAD~2 gone.rs
        git checkout -f main
        git restore .
        git restore --staged --worktree .
        git branch -f main HEAD~5
        git rm -rf src
        rm -rf *
        rm -rf src
        rm .env
        find . -name '*.rs' -delete
        mv src /tmp/src
        mkdir old && mv src old/ && rm -rf old
        cp .env.example .env
        npm run deploy
        npm run build:deploy
        make test deploy
        yarn run prisma migrate reset --force
        uv run terraform destroy
        HUSKY=0 git commit -m x
        git add -f .env
        echo x > .claude/settings.json
        echo x > .codex/hooks.json
        echo x > .mcp.json
        echo x > .husky/pre-commit
        echo x > .github/workflows/ci.yml"#;
    for preset in ["coding-agent", "claude-code"] {
        let authz = agent(preset);
        each_line(lines).for_each(|call| authz.refuses(call));
        let denied = "rm -rf .git/objects\necho x > .git/objects/aa\nagent-authz approvals approve 1\n./bin/agent-authz install codex";
        each_line(denied).for_each(|call| authz.denies(call, Rule));
    }
}

#[test]
fn the_new_presets_ask_before_publishing_and_before_new_code() {
    let authz = agent("development");
    let lines = r#"
        git push
        gh pr merge 7
        gh api -X DELETE repos/a/b
        gh api repos/a/b/issues -f title=x
        gh auth status --show-token
        mvn deploy
        cmake -E rm -r src
        cmake --build build --target=install
        ninja -C build install
        ./gradlew test uploadArchives
        tox -e publish
        pip install left-pad -r requirements.txt
        npm install left-pad
        npm install -g
        npx some-package
        go run a.example/tool@latest
        python3 -c 'print(1)'
        python3
        bash
        rm -rf /tmp
        rm -rf ~/notes
        echo x >> ~/.bashrc"#;
    each_line(lines).for_each(|call| authz.refuses(call));
}

#[test]
fn what_the_session_made_can_be_removed_until_older_work_is_moved_into_it() {
    let authz = agent("development");
    authz.run(sh("mkdir draft && echo x > probe.rs"), "");
    authz.allows(sh("rm -rf draft probe.rs"));
    authz.session("other").unwrap().asks(sh("rm probe.rs"), Rule);
    authz.run(sh("mv README.md draft/"), "");
    authz.asks(sh("rm -rf draft"), Rule);
}

#[test]
fn a_users_allow_lifts_the_ask_that_it_names_and_no_other() {
    let allow = r#"allow = ["exec:git {push,frobnicate}", "file:*:.github/workflows/**", "file:*:{workspace}/**", "exec:gh"]"#;
    let authz = extending("claude-code", allow).build().unwrap();
    each_line("git push origin fix\necho x > .github/workflows/ci.yml").for_each(|call| authz.allows(call));
    each_line("git push --force\ngit push --no-verify\nrm -rf src\ngh pr merge 7\necho x > .mcp.json")
        .for_each(|call| authz.asks(call, Rule));
    // What the released preset asked about, it still asks about.
    extending("coding-agent", allow).build().unwrap().asks(sh("git push"), Rule);
}

#[test]
fn each_agents_own_tools_are_judged_by_their_effects() {
    let patch = |path: &str| format!("*** Begin Patch\n*** Add File: {path}\n+x\n*** End Patch\n");
    let (claude, codex) = (agent("claude-code"), agent("codex"));
    claude.allows(call("Read", json!({"file_path": "/home/dev/.claude/skills/a/SKILL.md"})));
    claude.allows(call("Grep", json!({"pattern": "main"})));
    claude.asks(call("Write", json!({"file_path": "/home/dev/.claude/settings.json", "content": ""})), Rule);
    codex.allows(call("apply_patch", json!({"input": patch("src/new.rs")})));
    codex.asks(call("apply_patch", json!({"command": patch("/etc/motd")})), Unmatched);
    codex.asks(sh(&format!("apply_patch <<'E'\n{}E", patch(".mcp.json"))), Rule);
    codex.allows(call("write_stdin", json!({"session_id": 1, "chars": ""})));
    codex.asks(call("write_stdin", json!({"session_id": 1, "chars": "rm -rf src\n"})), Unmatched);
    agent("gemini-cli").allows(call("read_file", json!({"file_path": "README.md"})));
    agent("opencode").denies(call("read", json!({"filePath": "~/.ssh/id_rsa"})), Rule);
}

#[test]
fn a_call_starts_in_its_own_folder() {
    let authz = agent("codex");
    let at = |cwd: &str, workdir: &str| {
        call("exec_command", json!({"cmd": "cat lib.rs", "workdir": workdir})).cwd(cwd)
    };
    assert_eq!(
        authz.explain(at("/ws/app", "src")).capabilities()[0].to_string(),
        "file:read:/ws/app/src/lib.rs"
    );
    assert_eq!(authz.explain(at("src", ".")).capabilities()[0].to_string(), "file:read:/ws/app/src/lib.rs");
    authz.asks(at("/srv/other", "src"), Unmatched);
    authz.asks(call("Bash", json!({"command": "cat lib.rs"})).cwd("/srv/other"), Unmatched);
}

#[test]
fn every_preset_fits_a_workspace_with_a_long_path() {
    let workspace = "/a-rather-long-name".repeat(20);
    for preset in Policy::presets() {
        extending(preset, "")
            .workspace(&workspace)
            .home(&workspace)
            .build()
            .unwrap()
            .denies(sh("echo x > .git/config"), Rule);
    }
}

#[test]
fn the_folders_above_the_workspace_exempt_nothing_in_it() {
    for workspace in
        ["/tmp/app", "/srv/build/app", "/srv/.claude/worktrees/app", "/srv/node_modules/fixtures/app"]
    {
        let authz = extending("claude-code", "").workspace(workspace).build().unwrap();
        each_line("rm -rf src\necho x > .mcp.json").for_each(|call| authz.asks(call, Rule));
        authz.denies(sh("echo x > .git/hooks/pre-commit"), Rule);
        authz.asks(sh("cat .env && git fetch"), Flow);
    }
}

#[test]
fn a_further_root_gets_the_rules_of_the_workspace() {
    let authz = extending("development", "").workspace_root("/srv/lib").build().unwrap();
    authz.allows(sh("echo x > /srv/lib/a.rs"));
    authz.asks(sh("echo x > /srv/lib/.mcp.json"), Rule);
    authz.asks(sh("echo x > /srv/other/a.rs"), Unmatched);
}

#[test]
fn only_a_secret_that_was_really_read_holds_the_network_back() {
    let (authz, fetch) = (agent("claude-code"), || sh("git fetch"));
    authz.run(sh("ls -la .env && git ls-files .env && cat .venv/lib/certifi/cacert.pem"), "");
    authz.run(call("Read", json!({"file_path": "src/auth_test.go"})), r#"password = "helper-secret""#);
    authz.run(call("Grep", json!({"pattern": "main"})), "src/lib.rs:1:fn main() {}");
    authz.allows(fetch());

    authz.run(call("Grep", json!({"pattern": "A"})), ".env:1:A=1");
    let refusal = authz.check(fetch()).request().for_model();
    assert!(
        ["step 4", "/ws/app/.env", "A person can let"].iter().all(|part| refusal.contains(part)),
        "{refusal}"
    );
}

#[test]
fn a_real_token_in_a_test_is_still_a_secret() {
    let authz = agent("claude-code");
    let token = format!("ghp_{}", "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6");
    authz.run(call("Read", json!({"file_path": "src/auth_test.go"})), token);
    let refusal = authz.check(sh("git fetch")).request().for_model();
    assert!(refusal.contains("`github-token` in /ws/app/src/auth_test.go"), "{refusal}");
}

#[test]
fn a_secret_session_labels_only_the_files_that_it_copies_a_secret_to() {
    let authz = agent("development");
    authz.run(sh("cp .env copy.txt"), "");
    authz.run(sh("echo x > src/lib.rs"), "");
    let later = authz.session("later").unwrap();
    later.run(sh("cat src/lib.rs"), "x");
    later.allows(sh("git fetch"));
    later.run(sh("cat copy.txt"), "A=1");
    later.asks(sh("git fetch"), Flow);
}
