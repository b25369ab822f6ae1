"""Runs igor for the benchmark, and measures it."""

import contextlib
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

import peers
import scores
import sets
import targets

IGOR = Path(os.environ.get("IGOR", targets.HERE.parent / "build" / "igor"))
LAB = IGOR.with_name("igor-lab")
BRIEF = ("--effort", 10)  # gives the default's groups, and spends little on their reproducers
PEAK_OF = ("time", "--quiet", "--format=\n%M")  # ends standard error with a command's peak, in KiB
SCRATCH = tempfile.TemporaryDirectory(prefix="igor-bench-")


@dataclass(frozen=True)
class Run:
    out: str
    seconds: float
    megabytes: float  # the peak of the largest process
    own_megabytes: float  # the peak of the first process, up to 20 ms before its end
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


def child_peak(parent: int) -> int:
    """The most KiB that this process's only child has held so far, or 0 if it has none now."""
    try:
        child, = Path(f"/proc/{parent}/task/{parent}/children").read_text().split()
        peak, = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{child}/status").read_text())
    except (OSError, ValueError):
        return 0
    return int(peak)


def megabytes(kibibytes: int) -> float:
    return kibibytes * 1024 / 1e6


def run(*words: object) -> Run:
    started, own_peak = time.monotonic(), 0
    with subprocess.Popen([*PEAK_OF, *map(str, words)], stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, text=True, errors="replace") as process:
        while True:
            # At exit the kernel tells only the peak of the largest process, so ask until then.
            own_peak = max(own_peak, child_peak(process.pid))
            with contextlib.suppress(subprocess.TimeoutExpired):
                out, errors = process.communicate(timeout=0.02)
                break
    seconds = time.monotonic() - started
    if process.returncode not in (0, 3):
        sys.exit(f"failed: {' '.join(map(str, words))}\n{errors[-3000:]}")
    runs = re.search(r"(\d+) runs of the target", errors)
    return Run(out, seconds, megabytes(int(errors.split()[-1])), megabytes(own_peak),
               int(runs[1]) if runs else 0)


def target_megabytes(command: list[str], paths: list[Path]) -> float:
    """The highest peak of the target, run on each input without igor."""
    return megabytes(max(int(peers.report([*PEAK_OF, *command], path).split()[-1])
                         for path in paths))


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
