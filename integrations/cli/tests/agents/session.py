"""One run of a real agent, in which the test plays the model."""

import contextlib
import itertools
import json
import os
import queue
import signal
import subprocess
import threading
import time
from pathlib import Path

from agents import Agent, ToolCall
from model import Call, Json, Model

SECONDS_FOR_A_STEP = 120


class Session:
    def __init__(self, agent: Agent, model: Model, workspace: Path, environment: dict[str, str], prompt: str) -> None:
        self.model = model
        self.numbers = itertools.count()
        # The agent's own permission prompts, and what the person says to them.
        self.prompts: list[Json] = []
        self.person_agrees = False
        first_input = agent.first_input(prompt)
        self.process = subprocess.Popen(
            agent.command(prompt),
            cwd=workspace,
            env=environment | {"PWD": str(workspace)},
            stdin=subprocess.PIPE if first_input else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        threading.Thread(target=self.answer_prompts, daemon=True).start()
        if first_input:
            self.send(first_input)

    def call(self, call: ToolCall) -> str:
        """Has the model make the call, and gives what it is shown in return."""
        return self.call_at_once([call])[0]

    def call_at_once(self, tool_calls: list[ToolCall]) -> list[str]:
        calls, request = self.reply(tool_calls)
        results = self.model.dialect.results(request)
        return [results[call.id] for call in calls]

    def reply(self, tool_calls: list[ToolCall]) -> tuple[list[Call], Json]:
        """Replies with the calls, or with last words if there are none, and waits for the next request."""
        calls = [Call(f"call{next(self.numbers)}", tool, args) for tool, args in tool_calls]
        self.model.replies.put(calls)
        return calls, self.next_request()

    def end(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def next_request(self) -> Json:
        deadline = time.monotonic() + SECONDS_FOR_A_STEP
        while self.process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(queue.Empty):
                return self.model.requests.get(timeout=0.2)
        raise AssertionError(f"the agent did not turn to the model; its exit status is {self.process.poll()}")

    def send(self, message: Json) -> None:
        print(json.dumps(message), file=self.process.stdin, flush=True)

    def answer_prompts(self) -> None:
        for line in self.process.stdout or []:
            print(line, end="")
            message = json.loads(line) if line.startswith("{") else {}
            if message.get("type") == "result" and self.process.stdin:
                self.process.stdin.close()
            elif message.get("type") == "control_request":
                self.prompts.append(message["request"])
                yes = {"behavior": "allow", "updatedInput": message["request"]["input"]}
                answer = yes if self.person_agrees else {"behavior": "deny", "message": "The person said no."}
                response = {"subtype": "success", "request_id": message["request_id"], "response": answer}
                self.send({"type": "control_response", "response": response})
