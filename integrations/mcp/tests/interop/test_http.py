import os
import socket
import stat
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import httpx2
import pytest
import requests
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitResult
from support import HEADERS, bearer, call, can_send, gateway, holders, journal, message, post, ran, read_secret, run

HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
INITIALIZE = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO}


def connect(origin: str, token: str, mode: str, socket: str | None = None) -> Client:
    async def approve(_context: object, _question: object) -> ElicitResult:
        return ElicitResult(action="accept", content={})

    http = httpx2.AsyncClient(headers=bearer(token), transport=httpx2.AsyncHTTPTransport(uds=socket), timeout=60)
    return Client(streamable_http_client(f"{origin}/mcp", http_client=http), mode=mode, elicitation_callback=approve)


@pytest.mark.anyio
async def test_labels_follow_the_identity_through_sessions_and_restarts() -> None:
    with gateway(holders("agents", "ann", "bob")) as origin:
        async with connect(origin, "ann", "legacy") as client:
            await call(client, "send", url="https://example.com")
            await call(client, "read", path=".env")
        for mode in ("legacy", "2026-07-28"):
            async with connect(origin, "ann", mode) as client:
                assert "secret" in await call(client, "send", refused=True, url="https://example.com")
    with gateway(holders("agents", "ann", "bob")) as origin:
        assert not can_send(origin, "ann") and can_send(origin, "bob")
    with gateway(holders("agents", "ann") + 'agents.ann.session = "next-task"') as origin:
        assert can_send(origin, "ann")


@pytest.mark.anyio
@pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])
async def test_only_a_client_with_a_person_behind_it_can_approve(mode: str) -> None:
    with gateway(holders("agents", "desk", "bot") + "agents.desk.approves = true") as origin:
        async with connect(origin, "desk", mode) as desk, connect(origin, "bot", mode) as bot:
            await call(desk, "where")
            assert "needs the user's approval" in await call(bot, "where", refused=True)


def test_an_mcp_session_is_its_owners_alone_and_their_number_is_limited() -> None:
    with gateway(holders("agents", "ann", "bob") + "limits.sessions = 1") as origin:
        opened = [requests.post(f"{origin}/mcp", json=INITIALIZE, headers=HEADERS | bearer("ann")) for _ in range(2)]
        assert [response.status_code for response in opened] == [200, 429]
        headers = HEADERS | {"Mcp-Session-Id": opened[0].headers["Mcp-Session-Id"]}
        ping = {"jsonrpc": "2.0", "id": 2, "method": "ping"}
        for who, status in [(bearer("bob"), 404), ({}, 401), (bearer("ann"), 200)]:
            assert requests.post(f"{origin}/mcp", json=ping, headers=headers | who).status_code == status


def test_a_hundred_clients_share_no_label_and_lose_no_entry() -> None:
    names = [f"agent{number}" for number in range(100)]
    tainted, start = set(names[::2]), Barrier(len(names))

    def work(name: str) -> list[bool]:
        start.wait()
        assert ran(post(origin, name, "read", path=".env" if name in tainted else "README.md"))
        return [can_send(origin, name) for _ in range(3)]

    with gateway(holders("agents", *names)) as origin, ThreadPoolExecutor(len(names)) as pool:
        assert list(pool.map(work, names)) == [[name not in tainted] * 3 for name in names]
        status = requests.get(f"{origin}/status", headers=bearer("operator")).json()
    entries = Counter((record["agent"], record["outcome"]) for record in journal())
    for name in names:
        allowed, denied = (1, 3) if name in tainted else (4, 0)
        assert [entries[name, outcome] for outcome in ("allow", "ok", "deny")] == [allowed, allowed, denied]
        account = status["identities"][f"agent/{name}"]
        assert (account["allow"], account["deny"], account["running"]) == (allowed, denied, 0)
    assert Path("ws/received.log").read_text().count('"tools/call"') == 250
    assert status["scans"]["scans"] >= 250


def test_a_large_body_is_refused_before_it_is_sent() -> None:
    with gateway(holders("agents", "ann") + "limits.body_bytes = 1000") as origin:
        with socket.create_connection(("127.0.0.1", int(origin.rpartition(":")[2])), timeout=10) as connection:
            connection.sendall(b"POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: 10000000000\r\n\r\n")
            assert connection.recv(100).startswith(b"HTTP/1.1 413")
        headers = HEADERS | bearer("ann")
        assert requests.post(f"{origin}/mcp", iter([b" " * 1001]), headers=headers).status_code == 413
        assert requests.post(f"{origin}/mcp", b"{", headers=headers).status_code in range(400, 500)
        assert can_send(origin, "ann")


def test_a_flood_is_refused_and_harms_nobody_else() -> None:
    with gateway(holders("agents", "ann", "bob") + "limits.requests_per_second = 1") as origin:
        for token, admitted in [("ann", 200), ("stranger", 401)]:
            responses = [post(origin, token, "garble") for _ in range(20)]
            assert {response.status_code for response in responses} == {admitted, 429}
        assert can_send(origin, "bob")
        status = requests.get(f"{origin}/status", headers=bearer("operator")).json()
    assert status["refused_credentials"] == 20 and status["identities"]["agent/ann"]["rate_limited"] > 0
    refusals = sum(record["event"] == "refusal" for record in journal())
    assert refusals == sum(response.status_code == 401 for response in responses)


def test_a_web_page_cannot_get_in() -> None:
    with gateway('origins = ["https://console.example"]', "--listen 0 --allow-anonymous") as origin:
        headers, body = message("garble")
        for extra, status in [
            ({}, 200),
            ({"Origin": origin}, 200),
            ({"Origin": "https://console.example"}, 200),
            ({"Origin": "https://page.example"}, 403),
            ({"Origin": "http://localhost:1"}, 403),
            ({"Origin": "null"}, 403),
            ({"Host": "page.example", "Origin": "http://page.example"}, 403),
            (bearer("wrong"), 401),
            ({"Authorization": "Basic YTpi"}, 401),
        ]:
            assert requests.post(f"{origin}/mcp", body, headers=headers | extra).status_code == status, extra


def test_only_an_operator_sees_the_status_and_pauses() -> None:
    with gateway(holders("agents", "ann"), "--listen 0 --state state --allow-anonymous") as origin:
        for who in (bearer("ann"), {}):
            assert requests.get(f"{origin}/status", headers=who).status_code == 401
            assert requests.post(f"{origin}/pause", headers=who).status_code == 401
        assert post(origin, "operator", "garble").status_code == 401
        for route, paused in [("pause", True), ("unpause", False)]:
            requests.post(f"{origin}/{route}", headers=bearer("operator")).raise_for_status()
            assert requests.get(f"{origin}/status", headers=bearer("operator")).json()["paused"] == paused
            assert can_send(origin, "ann") != paused
    assert [record["agent"] for record in journal() if record["event"].endswith("pause")] == ["operator"] * 2


@pytest.mark.anyio
async def test_a_unix_socket_is_private_and_is_cleared_away() -> None:
    with socket.socket(socket.AF_UNIX) as left_by_a_crash:
        left_by_a_crash.bind("mcp.sock")
    with gateway(holders("agents", "ann"), "--socket mcp.sock") as origin:
        assert stat.S_IMODE(os.stat("mcp.sock").st_mode) == 0o600
        async with connect(origin, "ann", "auto", socket="mcp.sock") as client:
            assert await call(client, "read", path="README.md") == "# Notes\n"
    assert not Path("mcp.sock").exists()


def test_stopping_the_gateway_records_a_running_call_as_unknown() -> None:
    with gateway(holders("agents", "ann")) as origin:
        headers, body = message("hang")
        body = body.replace(b'"_meta": {', b'"_meta": {"progressToken": 1, ')
        events = requests.post(f"{origin}/mcp", body, headers=headers | bearer("ann"), stream=True).iter_lines()
        assert any(b"progress" in event for event in events)
    assert [record["outcome"] for record in journal() if record["tool"] == "hang"] == ["allow", "unknown"]


def test_two_gateways_on_one_postgres_act_as_one(monkeypatch: pytest.MonkeyPatch) -> None:
    if not (database := os.environ.get("AGENT_AUTHZ_TEST_POSTGRES")):
        pytest.skip("needs scripts/with-postgres")
    monkeypatch.setenv("AGENT_AUTHZ_POSTGRES", database)
    access, options = holders("agents", "ann", "bob"), "--listen 0 --state postgres:"
    with gateway(access, options) as one, gateway(access, options) as two, ThreadPoolExecutor(8) as pool:
        assert can_send(two, "ann")
        read_secret(one, "ann")
        assert not can_send(two, "ann")

        assert all(pool.map(lambda origin: can_send(origin, "bob"), [one, two] * 8))
        list(pool.map(lambda origin: ran(post(origin, "bob", "count", url="https://example.com")), [one, two] * 4))
        assert Path("ws/received.log").read_text().count('"count"') == 1

        requests.post(f"{one}/pause", headers=bearer("operator")).raise_for_status()
        assert not can_send(two, "bob")
        requests.post(f"{two}/unpause", headers=bearer("operator")).raise_for_status()
        assert can_send(one, "bob")

    assert "count" in run("agent-authz", "audit", "show", "postgres:")
    assert run("agent-authz", "effects", "list", "postgres:") == ""
    monkeypatch.setenv("AGENT_AUTHZ_JOURNAL_KEY", "journal.pem")
    first = run("agent-authz", "key", "journal.pem")
    Path("export.jsonl").write_text(run("agent-authz", "audit", "export", "postgres:") + "\n")
    assert run("agent-authz", "audit", "rotate", "postgres:") != first
    for place in ("postgres:", "export.jsonl"):
        assert run("agent-authz", "audit", "verify", place, "--key", first).startswith("intact")


def test_a_task_is_refused_from_an_agent_that_may_not_give_one_and_so_is_a_wide_integer() -> None:
    headers, body = message("send", url="https://example.com")
    with_task = body.replace(b'"_meta": {', b'"_meta": {"agent-authz/task": "Send it.", ')
    with gateway(holders("agents", "desk", "bot") + "agents.desk.gives_task = true") as origin:
        desk, bot = (
            requests.post(f"{origin}/mcp", with_task, headers=headers | bearer(who)) for who in ("desk", "bot")
        )
        assert ran(desk) and not ran(bot) and "gives_task" in bot.text
        assert "more than 64 bits" in post(origin, "bot", "send", url="https://example.com", id=2**64).text
    assert [record["agent"] for record in journal() if record["event"] in ("user", "refusal")].count("bot") == 1
