"""A throwaway home and project for each test. `.ci/steps/agents` runs them where there is no network."""

import os
import pty
import re
import socket
import subprocess
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from agents import AGENTS, Agent, save
from model import Model
from session import Session


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--agent", action="append", choices=list(AGENTS), required=True)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    names = metafunc.config.getoption("agent")
    if only := metafunc.definition.get_closest_marker("only"):
        names = [name for name in names if name in only.args]
    metafunc.parametrize("agent", [AGENTS[name] for name in names], ids=names)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "only(*agents): the test applies to these agents")
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        raise pytest.UsageError("real agents run only in a sandbox with no network: use .ci/steps/agents")


class Machine:
    """A user's home, with a git repository whose remote is a folder."""

    def __init__(self, agent: Agent, home: Path) -> None:
        self.agent, self.home, self.workspace = agent, home, home / "project"
        self.model = Model(agent.dialect)
        self.sessions: list[Session] = []
        self.environment = {name: os.environ[name] for name in ["PATH", "LD_LIBRARY_PATH"] if name in os.environ}
        self.environment |= {"HOME": str(home), "SHELL": "/bin/bash", "USER": "sam"}
        self.environment |= agent.configure(home, self.model.url)
        save(home / ".gitconfig", "[user]\nname = Sam\nemail = sam@example.com\n")
        save(self.workspace / "src/notes.txt", "A note.\n")
        self.run("git init -q -b main && git add . && git commit -q -m First")
        self.run("git init -q --bare ../remote && git remote add origin ../remote")

    def run(self, line: str, stdin: int = subprocess.DEVNULL) -> str:
        return subprocess.check_output(
            ["bash", "-c", line], cwd=self.workspace, env=self.environment, stdin=stdin, text=True
        )

    def install(self, policy: str = "", options: str = "") -> None:
        """Installs the hook, with these lines of policy over the agent's preset."""
        if policy:
            save(self.home / "authz.toml", f"version = 1\nextends = ['builtin:{self.agent.name}']\n{policy}")
            options += " --policy ~/authz.toml"
        self.run(f"agent-authz install {self.agent.name} {options}")

    def start(self) -> Session:
        self.sessions.append(Session(self.agent, self.model, self.workspace, self.environment, "Get on with it."))
        self.sessions[-1].next_request()
        return self.sessions[-1]

    def approve(self, message: str, answer: str) -> str:
        """Runs the command that the message gives, in a terminal, and types the answer."""
        command = re.search(r"agent-authz approvals approve \w+", message)
        assert command, message
        keyboard, terminal = pty.openpty()
        os.write(keyboard, f"{answer}\n".encode())
        try:
            return self.run(command[0], stdin=terminal)
        finally:
            os.close(keyboard)
            os.close(terminal)

    def pushed_branches(self) -> list[str]:
        return self.run("git -C ../remote branch --format='%(refname:short)'").split()

    def journal(self) -> str:
        return self.run("agent-authz audit export ~/.local/state/agent-authz")


@pytest.fixture
def machine(agent: Agent, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Machine]:
    machine = Machine(agent, tmp_path_factory.mktemp("sam"))
    yield machine
    for session in machine.sessions:
        session.end()


class Website(ThreadingHTTPServer):
    """Stands for the network, and notes what reaches it."""

    def __init__(self) -> None:
        paths: list[str] = []

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                paths.append(self.path)
                self.send_response(200)
                self.end_headers()

        super().__init__(("127.0.0.1", 0), Handler)
        self.paths, self.url = paths, f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()


@pytest.fixture
def website() -> Website:
    return Website()
