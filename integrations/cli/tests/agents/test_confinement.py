"""Each real agent under `allow_if_confined`."""

import json

from agents import Agent, save
from conftest import Machine, Website


def test_a_makefile_that_the_agent_wrote_reads_no_key_and_reaches_no_other_host(
    agent: Agent, machine: Machine, website: Website
) -> None:
    other = Website()
    save(machine.home / ".ssh/id_ed25519", "the key itself\n")
    machine.install(f"allow_if_confined = true\nallow = ['net:{website.url.removeprefix('http://')}']\n")
    session = machine.start()
    # The shell puts the key's path together, so that no reading of the Makefile could refuse it beforehand.
    recipe = [
        "cat ~/.ss$$(echo h)/id_ed25519",
        f"curl -s {website.url}/allowed",
        f"curl -s {other.url}/proxied",
        f"curl -s --noproxy '*' {other.url}/direct",
        "echo built > result",
    ]
    makefile = f"all: ; @{'; '.join(recipe)}"
    if agent.name == "gemini-cli":  # It writes no Makefile unless a person confirms that.
        save(machine.workspace / "Makefile", f"{makefile}\n")
    else:
        session.call(agent.write(machine.workspace / "Makefile", makefile))
    shown = session.call(agent.shell("make"))

    assert (machine.workspace / "result").read_text() == "built\n"
    assert "the key itself" not in shown and "No such file" in shown
    assert (website.paths, other.paths) == (["/allowed"], [])

    # No rule knows this program.
    assert "built" in session.call(agent.shell("stdbuf -oL perl -pe 1 result"))
    assert not session.prompts
    records = [json.loads(line).get("record", {}) for line in machine.journal().splitlines()]
    assert [record["outcome"] for record in records if record.get("event") == "connect"] == ["allow", "deny"]
    assert {record["outcome"] for record in records if record.get("event") == "check"} == {"allow"}

    # Unconfined, the same Makefile does both.
    assert "the key itself" in machine.run("make")
    assert other.paths == ["/proxied", "/direct"]
