"""Runs igor for the benchmark, and measures it."""

import functools
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import scores
import sets
import targets

IGOR = Path(os.environ.get("IGOR", targets.HERE.parent / "build" / "igor"))
LAB = IGOR.with_name("igor-lab")
BRIEF = ("--effort", 10)  # gives the default's groups, and spends little on their reproducers
SCRATCH = tempfile.TemporaryDirectory(prefix="igor-bench-")


@dataclass(frozen=True)
class Run:
    out: str
    seconds: float
    megabytes: float  # the peak of the largest process
    runs: int  # of the target


@dataclass(frozen=True)
class Triage:
    folder: Path
    run: Run
    groups: dict[str, str]
    outcomes: dict[str, str]

    def score(self, labels: dict[str, str]) -> dict[str, float]:
        return scores.score(labels, self.groups)

    def report(self) -> Any:
        return report(self.folder)


def new_folder() -> Path:
    return Path(tempfile.mkdtemp(dir=SCRATCH.name))


def run(*words: object) -> Run:
    started = time.monotonic()
    done = subprocess.run(["time", "--quiet", "--format=%M", *map(str, words)],
                          capture_output=True, text=True, errors="replace")
    seconds = time.monotonic() - started
    if done.returncode not in (0, 3):
        sys.exit(f"failed: {' '.join(map(str, words))}\n{done.stderr[-3000:]}")
    runs = re.search(r"(\d+) runs of the target", done.stderr)
    return Run(done.stdout, seconds, int(done.stderr.split()[-1]) / 1000,
               int(runs[1]) if runs else 0)


def report(folder: Path) -> Any:
    return json.loads(run(IGOR, "report", folder, "--format", "json").out)


def column(tsv: str, index: int) -> dict[str, str]:
    """The cells that are not empty, by their input's name."""
    rows = (line.split("\t") for line in tsv.splitlines()[1:])
    return {Path(row[0]).name: row[index] for row in rows if row[index]}


def triage(inputs: Path, command: list[str], *options: object, into: Path | None = None) -> Triage:
    folder = into or new_folder()
    done = run(IGOR, "triage", "-o", folder, *options, inputs, "--", *command)
    rows = run(IGOR, "report", folder, "--format", "tsv").out
    return Triage(folder, done, column(rows, 1), column(rows, 2))


@functools.cache
def triage_set(folder: Path, kind: str, *options: object) -> Triage:
    """Several parts share one triage, so leave its folder as it is."""
    return triage(sets.inputs(folder), targets.build(folder, kind), *options)


def subset(folder: Path, names: Iterable[str]) -> Path:
    """A folder with some of a set's crashes."""
    out = new_folder()
    for name in names:
        shutil.copy(sets.crashes(folder) / name, out)
    return out
