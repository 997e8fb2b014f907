"""Both generations of the official TypeScript client."""

import json
import sys
from pathlib import Path

import pytest
from support import Json, gateway, run, sha256

pytestmark = pytest.mark.parametrize("version", [1, 2])

HERE = Path(__file__).parent
ACCESS = f"""
oauth = {{ key = "oauth.pem", scopes = {{ tools = 0 }} }}
agents.ann = {{ client_secret_sha256 = "{sha256("secret")}", scopes = ["tools"], gives_task = true }}
"""


def drive(version: int, server: str | list[str], *calls: Json) -> list[Json]:
    arguments = [json.dumps(argument) for argument in (version, server, calls)]
    return json.loads(run("node", str(HERE / "client.cjs"), *arguments))


def on_stdio(policy: str, *server: str) -> list[str]:
    Path("authz.toml").write_text(policy)
    return ["agent-authz", "gateway", "--policy", "authz.toml", "--workspace", "ws", "--", *server]


def test_a_redacted_result_is_accepted(version: int) -> None:
    policy = 'version = 1\ndefault = "allow"\nscan.results = "standard"'
    server = on_stdio(policy, sys.executable, str(HERE / "people.py"))
    person, card = drive(version, server, {"name": "get_person"}, {"name": "get_card"})
    assert not person.get("isError") and person["structuredContent"] == {"name": "Ann", "email": "[REDACTED:email]"}
    assert card["isError"] and "The call ran" in json.dumps(card) and "4111" not in json.dumps(card)


def test_a_server_on_a_folder_of_the_workspace_gets_the_path_that_was_judged(version: int) -> None:
    Path("ws/app/secrets").mkdir(parents=True)
    Path("ws/app/secrets/k.txt").write_text("opensesame")
    Path("ws/app/notes.txt").write_text("notes")
    policy = 'version = 1\nextends = ["builtin:mcp-filesystem"]\ndeny = ["file:read:app/secrets/**"]'
    paths = ["secrets/k.txt", "app/secrets/k.txt", "app/notes.txt"]
    calls = [{"name": "read_text_file", "arguments": {"path": path}} for path in paths]
    results = drive(version, on_stdio(policy, "mcp-server-filesystem", "app"), *calls)
    assert [bool(result.get("isError")) for result in results] == [True, True, False]
    assert "opensesame" not in json.dumps(results)


def test_it_connects_by_oauth_and_gives_the_task(version: int) -> None:
    run("agent-authz", "key", "oauth.pem")
    policy = 'version = 1\ndefault = "allow"\n[provenance]\n[tools]\nread.read = "path"\ngarble.asked_by = "garble"'
    read, garble = {"name": "read", "arguments": {"path": "README.md"}}, {"name": "garble", "arguments": {}}
    with gateway(ACCESS, policy=policy) as origin:
        results = drive(version, f"{origin}/mcp", read, garble, garble | {"_meta": {"agent-authz/task": "Garble it."}})
    assert [bool(result.get("isError")) for result in results] == [False, True, False]
    assert "Garble it" not in Path("ws/received.log").read_text()
