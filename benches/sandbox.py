"""Time and peak memory of `agent-authz run -- true` in a git repository of many files.

python3 benches/sandbox.py target/release/agent-authz
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

FILES_IN_A_FOLDER = 10
PRESETS = ["coding-agent", "claude-code"]


def fill(workspace: Path, files: int) -> None:
    subprocess.run(["git", "init", "-q", workspace], check=True)
    (workspace / ".env").write_text("COLOUR=blue\n")
    for number in range(files // FILES_IN_A_FOLDER):
        folder = workspace / f"package{number // 100}/src/module{number % 100}"
        folder.mkdir(parents=True)
        for name in range(FILES_IN_A_FOLDER):
            (folder / f"file{name}.rs").touch()


def measure(command: list[str | Path]) -> tuple[float, float, float]:
    """Seconds on the clock, seconds of CPU, and the peak of resident memory in MB."""
    started = time.perf_counter()
    process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"it failed: {command}")
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--files", type=int, default=100_000)
    parser.add_argument("--runs", type=int, default=11)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir="/var/tmp") as home:
        os.environ["HOME"] = home
        workspace, policy = Path(home, "project"), Path(home, "authz.toml")
        fill(workspace, options.files)
        for preset in PRESETS:
            policy.write_text(f"version = 1\nextends = ['builtin:{preset}']\nrequire_confinement = true\n")
            command = [options.binary, "run", "--policy", policy, "--workspace", workspace, "--", "true"]
            clock, cpu, memory = zip(*(measure(command) for _ in range(options.runs)), strict=True)
            print(
                f"{preset}, {options.files} files: median {statistics.median(clock):.3f} s",
                f"({statistics.median(cpu):.3f} s of CPU), {max(memory):.0f} MB",
            )


if __name__ == "__main__":
    main()
