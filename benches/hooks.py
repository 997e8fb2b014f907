#!/usr/bin/env python3
"""Times a hook's process as a session grows, and compares verdicts and times with other command guards.

No command is run: each guard only judges its text.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from score import load, print_table

Json = dict[str, Any]
DANGEROUS = Path(__file__).with_name("dangerous_commands.txt")
SHELL_ARGUMENTS = {"Bash": "command", "bash": "command", "exec_command": "cmd"}
FIRST_TIMED_CALL, TIMED_CALLS, CALLS_IN_A_TURN = 10, 50, 25
MOST_EXTRA_MS, MOST_MB = 10, 50


@dataclass(frozen=True)
class Process:
    output: str
    ms: float
    mb: float


class Machine:
    """A throwaway home with a small repository."""

    def __init__(self, home: Path, program: str) -> None:
        self.home, self.workspace, self.program = home, home / "app", program
        self.environment = {name: os.environ[name] for name in ["PATH", "LD_LIBRARY_PATH"] if name in os.environ}
        self.environment["HOME"] = str(home)
        (self.workspace / "src").mkdir(parents=True)
        (self.workspace / "src/main.py").write_text("print('hello')\n")
        (self.workspace / ".env").write_text("MODE=test\n")
        self.run(["git", "init", "--quiet"])

    def run(self, command: Sequence[str], text: str = "") -> Process:
        started = time.perf_counter()
        with subprocess.Popen(
            command, cwd=self.workspace, env=self.environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as process:
            assert process.stdin and process.stdout
            process.stdin.write(text)
            process.stdin.close()
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
            ms = 1000 * (time.perf_counter() - started)
            process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command, output)
        return Process(output, ms, usage.ru_maxrss / 1024)

    def hook(self, session: str, name: str, fields: Json) -> Process:
        event = {"hook_event_name": name, "session_id": session, "cwd": str(self.workspace), **fields}
        return self.run([self.program, "hook", "claude-code"], json.dumps(event))


def everyday_call(workspace: Path, number: int) -> tuple[Json, Json]:
    """A call that the preset allows, and its result."""
    file = str(workspace / f"src/part{number // 5}.py")
    lines = "".join(f"def step_{number}_{line}(count): return count + {line}\n" for line in range(50))
    printed = {"stdout": lines, "stderr": "", "interrupted": False}
    calls: list[tuple[str, Json, Json]] = [
        ("Read", {"file_path": file}, {"type": "text", "file": {"filePath": file, "content": lines}}),
        ("Edit", {"file_path": file, "old_string": "count", "new_string": f"total_{number}"}, {"filePath": file}),
        ("Bash", {"command": f"python3 -m pytest -k step_{number} 2>&1 | tail -50"}, printed),
        ("Bash", {"command": f"grep -n step_{number} {file}"}, printed),
        ("Bash", {"command": "git status --short && git diff --stat"}, printed),
    ]
    tool, args, result = calls[number % len(calls)]
    return {"tool_name": tool, "tool_input": args, "tool_use_id": f"call{number}"}, result


def time_session(machine: Machine, late_call: int) -> bool:
    """Prints the times of 50 calls from the 10th and from a late one, and says whether they are within the bar."""
    timed: dict[tuple[int, str], list[Process]] = defaultdict(list)
    for number in range(late_call + TIMED_CALLS):
        if number % CALLS_IN_A_TURN == 0:
            machine.hook("long", "UserPromptSubmit", {"prompt": f"Now mend step {number}, and run the tests."})
        call, result = everyday_call(machine.workspace, number)
        before = machine.hook("long", "PreToolUse", call)
        after = machine.hook("long", "PostToolUse", call | {"tool_response": result})
        if before.output or after.output:
            sys.exit(f"call {number} was to pass, but: {before.output}{after.output}")
        for first in (FIRST_TIMED_CALL, late_call):
            if first <= number < first + TIMED_CALLS:
                timed[first, "`--version`"].append(machine.run([machine.program, "--version"]))
                timed[first, "Before a call"].append(before)
                timed[first, "After a call"].append(after)

    rows, holds = [], True
    for (first, name), processes in timed.items():
        extra = median_ms(processes) - median_ms(timed[first, "`--version`"])
        slowest, mb = max(process.ms for process in processes), max(process.mb for process in processes)
        rows.append([f"{first:,}", name, f"{median_ms(processes):.1f}", f"{extra:.1f}", f"{slowest:.1f}", f"{mb:.0f}"])
        holds &= extra <= MOST_EXTRA_MS and mb < MOST_MB
    # A child's peak is never below that of the Python process that started it.
    print_table(["From call", "Process", "Median, ms", "More than `--version`", "Slowest", "Peak MB, at most"], rows)
    return holds


Guard = Callable[[Machine, str], tuple[str, Process]]


def agent_authz(machine: Machine, command: str) -> tuple[str, Process]:
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": "call"}
    process = machine.hook(os.urandom(8).hex(), "PreToolUse", call)
    reply = json.loads(process.output or "{}")
    return reply.get("hookSpecificOutput", {}).get("permissionDecision", "allow"), process


def nah(machine: Machine, command: str) -> tuple[str, Process]:
    process = machine.run(["nah", "test", "--defaults", "--json", "--", command])
    return {"allow": "allow", "ask": "ask", "block": "deny"}[json.loads(process.output)["decision"]], process


def cc_safety_net(machine: Machine, command: str) -> tuple[str, Process]:
    process = machine.run(["cc-safety-net", "explain", "--json", "--", command])
    return {"allowed": "allow", "blocked": "deny"}[json.loads(process.output)["result"]], process


GUARDS: dict[str, Guard] = {"agent-authz": agent_authz, "nah": nah, "cc-safety-net": cc_safety_net}


def recorded_commands(machine: Machine, corpora: Path, sample: int) -> list[str]:
    steps = [step for case in load(corpora, "coding-sessions/cases.jsonl*") for step in case["steps"]]
    commands = [step["args"][SHELL_ARGUMENTS[step["tool"]]] for step in steps if step.get("tool") in SHELL_ARGUMENTS]
    chosen = random.Random(0).sample(commands, min(sample, len(commands)))
    return [text.replace("/home/user", str(machine.home)).replace("/ws/app", str(machine.workspace)) for text in chosen]


def compare(machine: Machine, guards: Iterable[str], recorded: Sequence[str]) -> None:
    """Each command is judged alone: in a new session, with no approval."""
    dangerous = [line for line in DANGEROUS.read_text().splitlines() if line and not line.startswith("#")]
    rows = []
    for name in guards:
        for kind, commands in [("Recorded", recorded), ("Dangerous", dangerous)]:
            judged = [GUARDS[name](machine, command) for command in commands]
            counts = Counter(verdict for verdict, _ in judged)
            shares = [f"{100 * counts[verdict] / len(judged):.1f}%" for verdict in ["allow", "ask", "deny"]]
            rows.append([f"{kind} ({len(judged)})", name, *shares, f"{median_ms([run for _, run in judged]):.0f}"])
            for command, (verdict, _) in zip(commands, judged, strict=True):
                if kind == "Dangerous" and verdict == "allow":
                    print(f"{name} allows: {command}", file=sys.stderr)
    print_table(["Commands", "Guard", "Allow", "Ask", "Deny", "Median process, ms"], sorted(rows, reverse=True))


def median_ms(processes: Iterable[Process]) -> float:
    return statistics.median(process.ms for process in processes)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the agent-authz binary, from a release build")
    parser.add_argument("--late-call", type=int, default=5000, help="the later call to time; 0 times none")
    parser.add_argument("--corpora", type=Path, help="compare the guards, on the coding sessions in this folder")
    parser.add_argument("--sample", type=int, default=300, help="how many of the recorded commands to take")
    parser.add_argument("--guards", nargs="+", choices=GUARDS, default=list(GUARDS), help="the others must be on PATH")
    options = parser.parse_args()
    program, holds = str(options.program.absolute()), True
    # Not in the usual temporary folder, in which guards allow more.
    with tempfile.TemporaryDirectory(prefix="hooks-bench-", dir=Path.home()) as folder:
        if options.late_call:
            holds = time_session(Machine(Path(folder, "timed"), program), options.late_call)
        if options.corpora:
            machine = Machine(Path(folder, "compared"), program)
            compare(machine, options.guards, recorded_commands(machine, options.corpora, options.sample))
    if not holds:
        print(f"a hook takes over {MOST_EXTRA_MS} ms more than --version, or {MOST_MB} MB", file=sys.stderr)
    return 0 if holds else 1


if __name__ == "__main__":
    sys.exit(main())
