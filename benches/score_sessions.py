#!/usr/bin/env python3
"""Counts how often each coding agent's preset asks or denies in recorded sessions. Exits 1 if a bar is missed."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from score import Case, load, print_table

Verdicts = dict[str, Counter[str]]
SET_ASIDE = "PackmindHub/context-evaluator"
MODES = {"Asks": [], "Accepting offers": ["--approve"], "Confined": ["--confined"], "Both": ["--approve", "--confined"]}
MOST_ASKED_IN_MEDIAN, MOST_ASKED_WITH_OFFERS, MOST_DENIED = 8, 3, 0.3


def replay(program: str, cases: Sequence[Case], options: Sequence[str]) -> Verdicts:
    """The verdicts in each project. Its sessions run in order, each under the preset of its agent."""
    by_project: Verdicts = defaultdict(Counter)
    for agent in sorted({case["agent"] for case in cases}):
        own = [case for case in cases if case["agent"] == agent]
        with tempfile.NamedTemporaryFile("w", suffix=".toml") as policy:
            policy.write(f"version = 1\nextends = ['builtin:{agent}']\nallow_if_confined = true\n")
            policy.flush()
            command = [program, "replay", "--policy", policy.name, "--workspace", "/ws/app", "--json", *options, "-"]
            text = "\n".join(map(json.dumps, own))
            output = subprocess.check_output(command, input=text, text=True, env=os.environ | {"HOME": "/home/user"})
        for case, line in zip(own, output.splitlines(), strict=True):
            by_project[case["project"]].update(step["verdict"] for step in json.loads(line)["steps"])
    return by_project


def share(verdicts: Counter[str], verdict: str) -> float:
    return 100 * verdicts[verdict] / verdicts.total()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder that holds the corpora")
    parser.add_argument("--program", default="agent-authz", help="the agent-authz binary")
    arguments = parser.parse_args()
    cases = load(arguments.corpora, "coding-sessions/cases.jsonl*")

    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda options: replay(arguments.program, cases, options), MODES.values()))
    projects = sorted(runs[0], key=lambda project: (project != SET_ASIDE, project))
    medians = [statistics.median(share(run[project], "ask") for project in projects) for run in runs]
    for run in runs:
        run["All"] = sum(run.values(), Counter())

    def row(name: str) -> list[str]:
        asks = (f"{share(run[name], 'ask'):.1f}%" for run in runs)
        return [name, f"{runs[0][name].total():,}", *asks, f"{share(runs[0][name], 'deny'):.2f}%"]

    median_row = ["The median project", "", *(f"{median:.1f}%" for median in medians), ""]
    print_table(["Project", "Calls", *MODES, "Denied"], [*map(row, projects), median_row, row("All")])
    plain, with_offers = runs[0]["All"], runs[1]["All"]
    asks_too_much = medians[0] > MOST_ASKED_IN_MEDIAN or share(with_offers, "ask") > MOST_ASKED_WITH_OFFERS
    return int(asks_too_much or share(plain, "deny") > MOST_DENIED)


if __name__ == "__main__":
    sys.exit(main())
