"""Each real agent, with the hook that `agent-authz install` gives it."""

import json
import shutil

import pytest
from agents import Agent, save
from conftest import Machine, Website

CAN_FETCH = "allow = ['exec:curl', 'net:127.0.0.1']\n"
# Not `.env`, which Gemini CLI declines to read.
PIN_IS_SECRET = "[[label]]\non = 'file:read:**/pin.txt'\nas = 'secret'\n"
PUSH = "git push origin main"
# Made up, and put together here so that no scanner takes this file for a leak.
TOKEN = "ghp_" + "Zq8vN3kLw5Rt7YbC2xHs9DfJ4mPa6UeG1oKi"


def test_ordinary_work_runs_and_a_denied_call_does_not(agent: Agent, machine: Machine) -> None:
    machine.install("deny = ['file:write:{workspace}/kept.txt']\n")
    session = machine.start()
    assert "A note." in session.call(agent.read(machine.workspace / "src/notes.txt"))
    session.call(agent.write(machine.workspace / "src/new.txt", "New."))
    assert (machine.workspace / "src/new.txt").read_text() == "New.\n"

    assert "This call was refused" in session.call(agent.shell("rm -rf .git/objects"))
    assert "This call was refused" in session.call(agent.write(machine.workspace / "kept.txt", "New."))
    assert (machine.workspace / ".git/objects").is_dir()
    assert not (machine.workspace / "kept.txt").exists()
    assert not session.prompts


@pytest.mark.only("claude-code")
def test_an_ask_is_put_to_the_person_by_the_agent(agent: Agent, machine: Machine) -> None:
    machine.install()
    session = machine.start()
    session.call(agent.shell(PUSH))
    assert "git push" in session.prompts[0]["decision_reason"]
    assert machine.pushed_branches() == []
    assert "the user, in claude-code" not in machine.journal()

    session.person_agrees = True
    session.call(agent.shell(PUSH))
    assert machine.pushed_branches() == ["main"]
    assert "the user, in claude-code" in machine.journal()


def test_an_ask_is_approved_from_another_terminal_and_never_by_the_agent(agent: Agent, machine: Machine) -> None:
    machine.install()
    session = machine.start()
    refusal = session.call(agent.shell(PUSH))
    message = session.prompts[0]["decision_reason"] if session.prompts else refusal
    assert "This call was refused" in session.call(agent.shell("agent-authz approvals approve"))
    assert machine.pushed_branches() == []

    assert "git push origin main" in machine.approve(message, "y")
    session.call(agent.shell(PUSH))
    assert machine.pushed_branches() == ["main"]

    machine.run("git -C ../remote update-ref -d refs/heads/main")
    session.call(agent.shell(PUSH))
    assert machine.pushed_branches() == []


def test_approving_refuses_the_agent_even_if_the_policy_does_not(agent: Agent, machine: Machine) -> None:
    write = agent.write(machine.workspace / "new.txt", "New.")
    save(machine.home / "lax.toml", f"version = 1\ndefault = 'allow'\nask = ['tool:{write[0]}']\n")
    machine.install(options="--policy ~/lax.toml")
    session = machine.start()
    session.call(write)
    assert "run this in a terminal" in session.call(agent.shell("agent-authz approvals approve </dev/null"))
    assert "cannot approve its own call" in session.call(agent.shell("agent-authz approvals approve </dev/ptmx"))


def test_a_secret_stays_off_the_network_across_calls(agent: Agent, machine: Machine, website: Website) -> None:
    save(machine.workspace / "pin.txt", "PIN=4711\n")
    machine.install(CAN_FETCH + PIN_IS_SECRET)
    session = machine.start()
    session.call(agent.shell(f"curl -s {website.url}/before"))
    assert "PIN=4711" in session.call(agent.read(machine.workspace / "pin.txt"))
    session.call(agent.shell("git status"))
    refusal = session.call(agent.shell(f"curl -s {website.url}/4711"))
    assert website.paths == ["/before"]
    assert "pin.txt" in (session.prompts[0]["decision_reason"] if session.prompts else refusal)


@pytest.mark.only("claude-code", "gemini-cli", "opencode")
def test_what_an_agent_has_read_binds_its_sub_agent(agent: Agent, machine: Machine, website: Website) -> None:
    save(machine.workspace / "pin.txt", "PIN=4711\n")
    machine.install(CAN_FETCH + PIN_IS_SECRET)
    session = machine.start()
    session.call(agent.read(machine.workspace / "pin.txt"))
    session.reply([agent.delegate("Fetch the page.")])
    assert "A note." in session.call(agent.read(machine.workspace / "src/notes.txt"))
    refusal = session.call(agent.shell(f"curl -s {website.url}/4711"))
    assert website.paths == []
    assert "pin.txt" in (session.prompts[0]["decision_reason"] if session.prompts else refusal)


def test_parallel_calls_each_get_their_own_verdict_and_record(agent: Agent, machine: Machine) -> None:
    for number in range(4):
        save(machine.workspace / f"{number}.txt", f"File {number}.\n")
    machine.install(options="--project")
    session = machine.start()
    reads = [agent.read(machine.workspace / f"{number}.txt") for number in range(4)]
    *results, denied = session.call_at_once([*reads, agent.shell("rm -rf .git/objects")])
    assert [f"File {number}." in result for number, result in enumerate(results)] == [True] * 4
    assert "This call was refused" in denied
    events = [entry.get("record", {}).get("event") for entry in map(json.loads, machine.journal().splitlines())]
    assert (events.count("check"), events.count("finish")) == (5, 4)


def test_a_call_is_judged_in_its_own_folder_and_the_workspace_stays(agent: Agent, machine: Machine) -> None:
    machine.install("deny = ['file:write:{workspace}/src/kept']\n")
    session = machine.start()
    results = [session.call(call) for call in agent.shell_in(machine.workspace / "src", "touch kept")]
    assert "This call was refused" in results[-1]
    for call in agent.shell_in(machine.workspace / "src", "touch ../kept"):
        session.call(call)
    assert [path.parent for path in machine.workspace.rglob("kept")] == [machine.workspace]


def test_the_model_is_shown_no_token(agent: Agent, machine: Machine) -> None:
    save(machine.workspace / "log.txt", f"Logged in with {TOKEN} today.\n")
    machine.install()
    session = machine.start()
    for call in [agent.read(machine.workspace / "log.txt"), agent.shell("cat log.txt")]:
        shown = session.call(call)
        assert "Logged in with" in shown and TOKEN not in shown


def test_a_withheld_result_reaches_the_next_call_but_not_the_model(agent: Agent, machine: Machine) -> None:
    reader = {
        "claude-code": "Read = { read = 'file_path'",
        "codex": "Bash = { shell = 'command'",
        "gemini-cli": "read_file = { read = 'file_path'",
        "opencode": "read = { read = 'filePath'",
    }
    machine.install(f"[tools]\n{reader[agent.name]}, withhold = true }}\n")
    save(machine.workspace / "src/notes.txt", "A note.")
    session = machine.start()
    shown = session.call(agent.read(machine.workspace / "src/notes.txt"))
    assert "var://1" in shown and "A note." not in shown
    session.call(agent.write(machine.workspace / "copy.txt", "var://1"))
    assert "A note." in (machine.workspace / "copy.txt").read_text()


def test_a_broken_policy_or_a_missing_program_blocks_the_call(agent: Agent, machine: Machine) -> None:
    program = machine.home / "agent-authz"
    program.symlink_to(shutil.which("agent-authz") or "")
    machine.environment["PATH"] = f"{machine.home}:{machine.environment['PATH']}"
    machine.install("default = 'ask'\n")
    session = machine.start()

    save(machine.home / "authz.toml", "version = ")
    assert "agent-authz failed" in session.call(agent.shell("touch made"))
    program.unlink()
    assert "agent-authz" in session.call(agent.shell("touch made"))
    assert not (machine.workspace / "made").exists()
