//! A model that is a command, and the choice of engine, in each command that judges calls.
#![cfg(unix)]

use serde_json::{Value, json};

use crate::{
    agent::{Agent, Verdict},
    support::Desk,
};

const TASK: &str = "Keep your paws off the history.";

/// It forbids commits, and asks for whatever else there is.
fn answer() -> String {
    let evidence = json!([{"source": "task", "quote": "paws off the history"}]);
    let ir = json!({
        "version": 1,
        "intent": {"summary": "", "evidence": evidence},
        "actions": [{"effect": "exec:*", "evidence": evidence}],
        "prohibitions": [{"effect": "exec:git commit", "evidence": evidence}],
        "posture": "ambiguous",
    });
    format!("Here it is:\n```json\n{ir:#}\n```\nAnything else?")
}

fn desk() -> Desk {
    let desk = Desk::new();
    desk.save("answer.txt", answer());
    desk
}

const MODEL: [&str; 2] = ["--model-command", "sh -c 'cat > request.txt; cat answer.txt'"];

#[test]
fn a_command_reads_the_request_and_its_answer_only_narrows() {
    let desk = desk();
    let steps = ["git commit -m x", "git push", "touch a"]
        .map(|line| json!({"tool": "Bash", "args": {"command": line}}));
    desk.save("case.json", json!({"task": TASK, "steps": steps}).to_string());
    let verdicts = |more: &[&str]| -> Vec<Value> {
        let case = desk
            .run_with("replay --policy builtin:claude-code --json case.json", more)
            .json_lines()
            .remove(0);
        case["steps"].as_array().unwrap().iter().map(|step| step["verdict"].clone()).collect()
    };
    assert_eq!(verdicts(&[]), ["allow", "ask", "allow"]);
    assert_eq!(verdicts(&MODEL), ["ask", "ask", "allow"]);
    let request = std::fs::read_to_string(desk.path("request.txt")).unwrap();
    assert!(
        request.contains(TASK) && request.contains("prohibitions") && request.contains("\"Bash\""),
        "{request}"
    );
}

#[test]
fn run_takes_a_task_and_a_model() {
    let line = "run --policy builtin:development --task";
    let command = ["--", "git", "commit"];
    desk().run_with(line, &[&["Do not commit."], &command[..]].concat()).fails(1, "Do not commit.");
    desk().run_with(line, &[&[TASK], &MODEL[..], &command].concat()).fails(1, "paws off the history");
}

#[test]
fn a_command_that_gives_no_answer_is_an_error_that_says_why() {
    let cases = [
        ("no-such-program", "`no-such-program` cannot be started"),
        ("sh -c 'echo not logged in >&2; exit 3'", "exit status: 3. not logged in"),
        ("echo Sorry", "it holds no JSON object"),
        ("yes", "printed more than 4194304 bytes"),
        ("sh -c 'oops", "a quote that is not closed"),
        ("", "the model's command is empty"),
    ];
    let explain = "explain --policy builtin:development --task Hello @run --model-command";
    for (command, message) in cases {
        desk().run_with(explain, &[command]).fails(2, message);
    }
    desk().run_with(explain, &["sleep 30", "--model-timeout", "50ms"]).fails(2, "did not answer within 50ms");
}

#[test]
fn the_hook_asks_the_model_about_each_prompt_and_blocks_it_if_that_fails() {
    let mut agent = Agent::new("claude-code");
    agent.save("app/answer.txt", answer());
    agent.options = ["--model-command", "/bin/cat answer.txt"].map(String::from).into();
    assert_eq!(agent.check("git commit -m x"), Verdict::Proceed);
    agent.send(&agent.prompt(TASK)).ok();
    assert!(agent.check("git commit -m x").objection().contains("paws off the history"));
    agent.send(&agent.prompt("Something else.")).fails(2, "does not occur in its source");
}

#[test]
fn an_agent_can_be_the_model_of_its_own_hook() {
    let mut agent = Agent::new("claude-code");
    let mut nested = agent.prompt("The request.");
    nested["session_id"] = "nested".into();
    agent.save("app/event.json", nested.to_string());
    agent.save("app/answer.txt", answer());
    let hook =
        format!("{} hook claude-code --model-command '/bin/sh model.sh'", env!("CARGO_BIN_EXE_agent-authz"));
    agent.save("app/model.sh", format!("{hook} < event.json && /bin/cat answer.txt"));
    agent.options = ["--model-command", "/bin/sh model.sh"].map(String::from).into();
    agent.send(&agent.prompt(TASK)).ok();
    assert!(agent.check("git commit -m x").objection().contains("paws off the history"));
}

#[test]
fn the_hook_takes_an_engine_and_install_passes_it_on() {
    let mut agent = Agent::new("claude-code");
    agent.options = ["--engine", "both"].map(String::from).into();
    let install = "install claude-code --engine both --model-command llm --model-timeout 9s";
    if cfg!(feature = "z3") {
        agent.send(&agent.prompt("Do not commit.")).ok();
        assert!(agent.check("git commit -m x").objection().contains("Do not commit."));
        assert!(
            agent
                .run(install)
                .ok()
                .contains("hook claude-code --engine both --model-command llm --model-timeout 9s")
        );
    } else {
        agent.send(&agent.prompt("Do not commit.")).fails(2, "z3");
        agent.run(install).fails(2, "z3");
    }
}
