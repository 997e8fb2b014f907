"""Runs each fenced block of the Markdown files given, or of all, and fails on one that nothing runs.

CONTRIBUTING.md says how each language is run.
"""

import contextlib
import functools
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from pages import ROOT, Block, blocks, pages

SECONDS_FOR_A_BLOCK = 120
# What a sample may read of the checkout.
FIXTURES = ["examples", "benches/policies"]
CI_SCRIPTS = [ROOT / ".ci/run", *(ROOT / ".ci/steps").iterdir(), ROOT / "integrations/python/with-wheel"]


class Failure(Exception):
    pass


def run(folder: Path, *command: str) -> str:
    """Gives the command's output, and ends whatever it left in the background."""
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(
            command, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
        )
        try:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(SECONDS_FOR_A_BLOCK)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        log.seek(0)
        if status := process.wait():
            raise Failure(f"it ended with status {status}:\n{log.read()}")
        return log.read()


def bash(folder: Path, script: str) -> str:
    return run(folder, "bash", "-euo", "pipefail", "-c", script)


@functools.cache
def passed_doc_tests() -> set[tuple[Path, int]]:
    tests = subprocess.run([ROOT / "scripts/test", "--doc", "--no-fail-fast"], stdout=subprocess.PIPE, text=True)
    if tests.returncode:
        print(tests.stdout)
    passed = re.findall(r"^test (\S+\.md) - .*\(line (\d+)\) \.\.\. ok$", tests.stdout, re.MULTILINE)
    return {((ROOT / page).resolve(), int(line)) for page, line in passed}


def ci_runs(line: str) -> bool:
    """Whether the line builds or tests the checkout, and a step of CI has it, if need be with more options."""
    if not line.startswith(("cargo ", "pip ", "scripts/")):
        return False
    command = re.escape(line.partition(" #")[0].strip())
    return any(re.search(rf"^ *{command}( --.*)?$", script.read_text(), re.MULTILINE) for script in CI_SCRIPTS)


def check_transcript(block: Block, folder: Path) -> None:
    before, *exchanges = re.split(r"^\$ ", block.text, flags=re.MULTILINE)
    if before or not exchanges:
        raise Failure("a transcript starts with `$ `")
    for exchange in exchanges:
        command, _, shown = exchange.partition("\n")
        if (printed := bash(folder, command)) != shown:
            raise Failure(f"`{command}` prints:\n{printed}")


def check(block: Block, folder: Path, later: list[Block]) -> None:
    match block.language, block.file:
        case "rust", None:
            if (block.page, block.line) not in passed_doc_tests():
                raise Failure("it passed as no doc test. Is the page in tests/manual/src/lib.rs?")
        case "python", None:
            run(folder, "python", "-c", block.text)
        case "sh", None:
            bash(folder, "\n".join(line for line in block.text.splitlines() if not ci_runs(line)))
        case "console", None:
            check_transcript(block, folder)
        case "toml", None:
            (folder / "sample.toml").write_text(block.text)
            run(folder, "agent-authz", "validate", "--policy", "sample.toml")
        case _, str(file):
            if not any(file in other.text for other in later if other.file is None):
                raise Failure(f"no later sample uses {file}")
            (folder / file).write_text(block.text)
        case _:
            raise Failure(f"nothing runs a block marked `{block.language}`")


def failures(page: Path) -> Iterator[str]:
    samples = blocks(page)
    with tempfile.TemporaryDirectory() as folder:
        for fixture in FIXTURES:
            shutil.copytree(ROOT / fixture, Path(folder, fixture))
        for position, block in enumerate(samples, 1):
            try:
                check(block, Path(folder), samples[position:])
                print(f"ok {block} {block.language}", flush=True)
            except Failure as failure:
                yield f"FAILED {block}: {failure}"


if __name__ == "__main__":
    chosen = [Path(name).resolve() for name in sys.argv[1:]] or pages()
    sys.exit("\n".join(failure for page in chosen for failure in failures(page)) or 0)
