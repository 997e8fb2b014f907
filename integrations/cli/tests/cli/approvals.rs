//! A terminal is had by opening `/dev/ptmx`, which only on Linux is enough.
#![cfg(target_os = "linux")]

use std::{fs::File, process::Command};

use crate::{
    agent::{AGENTS, Agent, Verdict, feed},
    support::Run,
};

fn in_terminal(command: &mut Command) -> Run {
    command.stdin(File::open("/dev/ptmx").unwrap()).output().unwrap().into()
}

/// Makes a call that asks, and returns the id that the message gives.
fn ask(agent: &Agent, command: &str) -> String {
    let message = agent.check(command).objection();
    message.split_once("agent-authz approvals approve ").unwrap().1.chars().take(8).collect()
}

fn approve(agent: &Agent, id: &str, how: &str) -> Run {
    in_terminal(&mut agent.command(&format!("approvals approve {id} {how}")))
}

#[test]
fn an_approval_lets_the_same_call_pass_once() {
    for agent in AGENTS.map(Agent::new) {
        let id = ask(&agent, "git push origin main");
        let listed = agent.run("approvals list").ok();
        assert!(listed.contains(&format!("{id}  {}", agent.name)) && listed.contains("git push origin main"));
        assert!(approve(&agent, &id, "--once").ok().contains("Approved once"));
        agent.check("git push origin other").objection();
        agent.runs("git push origin main", "", 0);
        agent.check("git push origin main").objection();
        approve(&agent, &id, "--once").fails(2, "it was answered, or has expired");
    }
}

#[test]
fn an_approval_given_while_claude_code_asks_is_used_up_by_that_call() {
    let agent = Agent::new("claude-code");
    approve(&agent, &ask(&agent, "git push"), "--once").ok();
    agent.send(&agent.after("git push", "", 0)).ok();
    agent.check("git push").objection();
}

#[test]
fn approving_needs_a_terminal_that_the_agent_did_not_start() {
    let agent = Agent::new("codex");
    let line = format!("approvals approve {} --once", ask(&agent, "git push"));
    agent.run(&line).fails(2, "run this in a terminal");
    in_terminal(agent.command(&line).env("CODEX_THREAD_ID", "1"))
        .fails(2, "codex cannot approve its own call");
    agent.check("git push").objection();
}

#[test]
fn a_refused_call_no_longer_waits() {
    let agent = Agent::new("codex");
    agent.run("approvals list").fails(2, "no hook has run");
    let id = ask(&agent, "git push");
    approve(&agent, &id, "--offer 9").fails(2, "no offer 9");
    assert_eq!(agent.run(&format!("approvals refuse {id}")).ok(), "Refused.\n");
    assert_eq!(agent.run("approvals list").ok(), "No call waits for an answer.\nNo approval lasts.\n");
    agent.check("git push").objection();
}

#[test]
fn an_offer_for_the_workspace_outlasts_the_session_until_it_is_withdrawn() {
    let mut agent = Agent::new("codex");
    approve(&agent, &ask(&agent, "frobnicate check --all"), "--offer 1").ok();
    agent.session = "second";
    assert_eq!(agent.check("frobnicate check --quick"), Verdict::Proceed);

    let lines = agent.run("approvals policy").ok();
    assert_eq!(Agent::with_policy("codex", &lines).check("frobnicate check --quick"), Verdict::Proceed);
    assert_eq!(agent.run("approvals policy --workspace ..").ok(), "allow = [\n]\n");

    let listed = agent.run("approvals list").ok();
    let line = listed.lines().last().unwrap();
    assert!(line.contains("exec:frobnicate check"), "{listed}");
    agent.run(&format!("approvals withdraw {}", line.split(' ').next().unwrap())).ok();
    agent.check("frobnicate check --quick").objection();
    agent.run("approvals withdraw 00000000").fails(2, "there is no lasting approval");
}

#[test]
fn the_message_names_a_state_folder_that_is_not_the_usual_one() {
    let agent = Agent::new("codex");
    let run = feed(agent.hook().args(["--state", "../my state"]), agent.before("git push").to_string());
    let message = agent.verdict(run).objection();
    let words =
        shlex::split(message.split('`').find(|part| part.starts_with("agent-authz")).unwrap()).unwrap();
    in_terminal(agent.command("approvals").args(&words[2..]).arg("--once")).ok();
}

#[test]
fn a_call_cannot_write_on_the_terminal_of_the_person() {
    let agent = Agent::new("codex");
    ask(&agent, "git push '\u{1b}[2J\nLasting approvals:'");
    let listed = agent.run("approvals list").ok();
    assert!(!listed.contains('\u{1b}') && !listed.contains("\nLasting approvals:"), "{listed}");
}
