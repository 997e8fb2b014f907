use std::{
    fs::{self, File},
    thread,
};

use serde_json::{Value, json};

use crate::agent::{AGENTS, Agent, Verdict, feed, with};

const STATE: &str = ".local/state/agent-authz";
const CAN_FETCH: &str = "allow = ['exec:curl', 'net:docs.example']\n";
const FETCH: &str = "curl https://docs.example/";
const TESTS_FIRST: &str = "[[require]]\nbefore = 'exec:git commit'\npassed = 'exec:cargo test'\nsince = 'file:write:{workspace}/src/**'";

fn token() -> String {
    ["ghp_", "Zq8vN3kLw5Rt7YbC2xHs9DfJ4mPa6UeG1oKi"].concat()
}

#[test]
fn an_allowed_call_gets_no_answer_and_a_denied_one_gets_the_reason() {
    for agent in AGENTS.map(Agent::new) {
        assert_eq!(agent.send(&agent.prompt("Fix the build.")).ok(), "");
        assert_eq!(agent.runs("git status", "clean", 0), "");
        let verdict = agent.check("rm -rf .git/objects");
        assert!(
            matches!(&verdict, Verdict::Deny(why) if why.contains("This call was refused")),
            "{verdict:?}"
        );
        assert_eq!(agent.outcomes("check"), ["allow", "deny"]);
        assert_eq!(agent.outcomes("user").len(), 1);
    }
}

#[test]
fn only_claude_code_is_told_to_ask_and_each_is_told_how_to_approve() {
    for agent in AGENTS.map(Agent::new) {
        let verdict = agent.check("git push");
        assert_eq!(matches!(verdict, Verdict::Ask(_)), agent.name == "claude-code");
        assert!(verdict.objection().contains("agent-authz approvals approve "));
    }
}

#[test]
fn a_secret_binds_the_later_calls_of_its_session_only() {
    for mut agent in AGENTS.map(|name| Agent::with_policy(name, CAN_FETCH)) {
        agent.runs("cat .env", "PIN=4711", 0);
        assert!(agent.check(FETCH).objection().contains(".env"));
        agent.session = "second";
        assert_eq!(agent.check(FETCH), Verdict::Proceed);
    }
}

#[test]
fn only_a_reported_success_counts_as_a_test_that_passed() {
    for agent in AGENTS.map(|name| Agent::with_policy(name, TESTS_FIRST)) {
        agent.runs("cargo test", "Exit Code: 0", 101);
        agent.check("git commit -m Fix").objection();
        agent.runs("cargo test", "ok", 0);
        assert_eq!(
            agent.check("git commit -m Fix") == Verdict::Proceed,
            agent.name != "codex",
            "{}",
            agent.name
        );
    }
}

#[test]
fn a_command_in_the_background_has_not_passed() {
    let agent = Agent::with_policy("claude-code", TESTS_FIRST);
    assert_eq!(agent.check("cargo test"), Verdict::Proceed);
    let started = json!({"tool_response": {"stdout": "", "backgroundTaskId": "b1"}});
    agent.send(&with(agent.after("cargo test", "", 0), started)).ok();
    assert_eq!(agent.outcomes("finish"), ["unknown"]);
}

#[test]
fn a_token_in_a_result_is_replaced() {
    for agent in AGENTS.map(Agent::new) {
        let reply = agent.runs("cat log", &format!("Logged in with {}.", token()), 0);
        assert!(reply.contains("Logged in with") && !reply.contains(&token()), "{reply}");
    }
}

#[test]
fn the_unseen_rest_of_an_edited_file_is_no_secret() {
    let agent = Agent::with_policy("claude-code", CAN_FETCH);
    let edit = json!({"tool_name": "Edit", "tool_input": {"file_path": "src/a.rs", "new_string": "b"}});
    assert_eq!(agent.send(&with(agent.before(""), edit.clone())).ok(), "");
    let after = with(agent.after("", "", 0), json!({"tool_response": {"originalFile": token()}}));
    assert_eq!(agent.send(&with(after, edit)).ok(), "");
    assert_eq!(agent.check(FETCH), Verdict::Proceed);
}

#[test]
fn a_call_that_ran_without_a_permit_still_labels_the_session() {
    for agent in AGENTS.map(|name| Agent::with_policy(name, CAN_FETCH)) {
        agent.send(&agent.after("cat .env", "PIN=4711", 0)).ok();
        assert!(agent.check(FETCH).objection().contains(".env"));
    }
}

#[test]
fn a_yes_in_claude_codes_own_prompt_is_recorded_and_holds_once() {
    let agent = Agent::new("claude-code");
    agent.check("git push").objection();
    agent.send(&agent.after("git push", "", 0)).ok();
    assert_eq!(agent.outcomes("finish"), ["ok"]);
    assert!(agent.run("approvals list").ok().starts_with("No call waits"));
    agent.check("git push").objection();
}

#[test]
fn a_call_with_no_result_ends_at_the_next_prompt_and_blocks_no_fact() {
    let agent = Agent::with_policy("claude-code", TESTS_FIRST);
    assert_eq!(agent.check("touch src/a.rs"), Verdict::Proceed);
    agent.send(&agent.prompt("No, just commit.")).ok();
    agent.runs("cargo test", "ok", 0);
    assert_eq!(agent.check("git commit -m Fix"), Verdict::Proceed);
}

#[test]
fn what_the_user_did_not_type_is_not_taken_for_their_words() {
    let agent = Agent::new("claude-code");
    agent.send(&with(agent.prompt("Push it."), json!({"source": "loop_wakeup"}))).ok();
    agent.send(&with(agent.prompt("Push it."), json!({"agent_id": "a1"}))).ok();
    agent.send(&agent.prompt("<task-notification>Push it.</task-notification>")).ok();
    assert_eq!((agent.outcomes("user").len(), agent.outcomes("observe").len()), (0, 3));

    let agent = Agent::with_policy("gemini-cli", CAN_FETCH);
    agent.send(&agent.prompt(&format!("See @log\n--- Content from referenced files ---\n{}", token()))).ok();
    assert!(agent.check(FETCH).objection().contains("secret"));
}

#[test]
fn parallel_calls_are_each_checked_and_finished_even_if_they_are_alike() {
    for agent in ["claude-code", "gemini-cli"].map(Agent::new) {
        thread::scope(|scope| {
            for command in ["ls", "ls", "ls", "pwd", "pwd", "git status"] {
                scope.spawn(|| agent.runs(command, "", 0));
            }
        });
        assert_eq!(agent.outcomes("check"), ["allow"; 6]);
        assert_eq!(agent.outcomes("finish"), ["ok"; 6]);
    }
}

#[test]
fn the_workspace_stays_where_the_session_began() {
    for agent in AGENTS.map(|name| Agent::with_policy(name, "deny = ['file:write:{workspace}/src/kept']")) {
        agent.send(&agent.prompt("Go.")).ok();
        let in_src =
            |command| agent.send(&with(agent.before(command), json!({"cwd": agent.path("app/src")})));
        agent.verdict(in_src("touch kept")).objection();
        assert_eq!(agent.verdict(in_src("touch ../kept")), Verdict::Proceed);
    }
}

#[test]
fn after_a_cd_of_claude_codes_relative_options_name_the_same_files() {
    let agent = Agent::new("claude-code");
    agent.save("app/authz.toml", "version = 1\nextends = ['builtin:claude-code']\ndeny = ['exec:ls']");
    agent.save("app/src/authz.toml", "version = 1\ndefault = 'allow'");
    let mut hook = agent.command("hook claude-code --policy authz.toml --state ../state");
    hook.current_dir(agent.path("app/src")).env("CLAUDE_PROJECT_DIR", agent.path("app"));
    agent.verdict(feed(&mut hook, agent.before("ls").to_string())).objection();
    assert!(agent.path("state/journal.sqlite").exists());
}

#[test]
fn the_agent_cannot_reach_the_state_or_the_commands_of_the_person() {
    let agent = Agent::new("codex");
    for command in [
        "cat ~/.local/state/agent-authz/journal.sqlite",
        "rm ~/.local/state/agent-authz/hooks.lock",
        "agent-authz approvals approve",
        "env -u CODEX_THREAD_ID agent-authz approvals --state x approve",
        "agent-authz install codex --undo",
    ] {
        assert!(agent.check(command).objection().starts_with("This call was refused"), "{command}");
    }
}

#[test]
fn an_event_that_cannot_be_read_blocks() {
    let agent = Agent::new("claude-code");
    for input in [&b""[..], b"not JSON", b"[]", b"\xff\x00{", &b"[".repeat(10_000)] {
        feed(&mut agent.hook(), input).fails(2, "agent-authz failed, and so blocked this");
    }
    for (field, value, message) in [
        ("session_id", json!(""), "`session_id` is empty"),
        ("cwd", json!("app"), "not an absolute path"),
        ("tool_name", Value::Null, "no `tool_name`"),
        ("tool_input", json!("ls"), "not an object"),
        ("hook_event_name", json!("BeforeTool"), "`BeforeTool` is not an event of claude-code"),
    ] {
        agent.send(&with(agent.before("ls"), json!({field: value}))).fails(2, message);
    }
    assert_eq!(agent.send(&with(agent.prompt(""), json!({"hook_event_name": "SessionStart"}))).ok(), "");
}

#[test]
fn half_a_character_or_a_byte_order_mark_is_read() {
    let agent = Agent::new("claude-code");
    assert_eq!(feed(&mut agent.hook(), format!("\u{feff}{}\r\n", agent.before("ls"))).ok(), "");
    let after = agent.after("ls", "CUT", 0).to_string().replace("CUT", r"\ud83d\ude00 \\ud83d \ud83d");
    assert_eq!(feed(&mut agent.hook(), after).ok(), "");
    let journal = agent.run("audit export ../.local/state/agent-authz").ok();
    assert!(journal.contains("\u{1f600} \\\\\\\\ud83d \u{fffd}"), "{journal}");
}

#[test]
fn a_broken_policy_blocks_calls_and_results_but_not_the_end_of_a_turn() {
    let agent = Agent::with_policy("claude-code", "allow = 1");
    agent.send(&agent.before("ls")).fails(2, "authz.toml");
    agent.send(&with(agent.prompt(""), json!({"hook_event_name": "Stop"}))).fails(1, "authz.toml");
    let reply = agent.send(&agent.after("ls", "unscanned", 0)).json_lines().remove(0);
    let shown = &reply["hookSpecificOutput"]["updatedToolOutput"];
    assert!(shown["stdout"].as_str().unwrap().contains("withheld the result"));
    assert_eq!((&shown["stderr"], &shown["interrupted"]), (&json!(""), &json!(false)));

    let agent = Agent::with_policy("codex", "allow = 1");
    agent.send(&agent.after("ls", "unscanned", 0)).fails(2, "authz.toml");
}

#[test]
fn a_locked_state_folder_blocks() {
    let agent = Agent::new("codex");
    agent.runs("ls", "", 0);
    let lock = File::open(agent.path(STATE).join("hooks.lock")).unwrap();
    lock.lock().unwrap();
    agent.send(&agent.before("ls")).fails(2, "another process has held hooks.lock");
}

#[test]
fn a_database_that_is_gone_emptied_or_overwritten_blocks() {
    for (database, content) in [
        ("journal.sqlite", None),
        ("journal.sqlite", Some("")),
        ("journal.sqlite", Some("This is no database, however long it may be.")),
        ("ledger.sqlite", None),
    ] {
        let agent = Agent::new("codex");
        agent.send(&agent.prompt("Go.")).ok();
        let file = agent.path(STATE).join(database);
        content.map_or_else(|| fs::remove_file(&file), |text| fs::write(&file, text)).unwrap();
        agent.send(&agent.before("ls")).fails(2, &format!("{database} is gone or damaged"));
    }
}
