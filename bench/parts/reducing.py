"""How well the reducer shrinks inputs and keeps their bugs."""

import functools
import os
import re
import shlex
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean

import product
import sets
import tables
import targets
from parts import accuracy

COLUMNS = ("bug kept", "fewer bytes, %", "fewer blocks, %", "fewer edges, %",
           "fewer blocks in all, %", "seconds")


def measure(folder: Path, inputs: Path) -> dict[str, list[int]]:
    """Each crashing input's bytes, blocks and edges."""
    out = product.run(product.IGOR, "reduce", "--effort", 0, "-o", product.new_folder(), inputs,
                      "--", *targets.build(folder, "asan")).out
    rows = [line.split() for line in out.splitlines()[1:-1]]
    return {Path(row[-1]).name: [int(cell) for cell in row[0:9:3]] for row in rows}


def build_with_fixes(folder: Path) -> Path:
    """A natural set's target, which turns on the fixes that $FIX names."""
    out = targets.CACHE / folder.name / "fixes" / "target"
    if not out.exists():
        cc, cxx, flags, _ = targets.KINDS["asan"]
        targets.run(shlex.join([str(folder / "build"), str(out.parent)]),
                    env=os.environ | {"CC": cc, "CXX": cxx, "CFLAGS": flags, "FIXES": "1"})
    return out


def ending(target: Path, path: Path, fix: str) -> str | None:
    """The kind and place of the run's crash, or "timeout"; None if it passes."""
    options = "symbolize=0:detect_leaks=0:handle_abort=1:exitcode=77"
    done = subprocess.run(["timeout", "5", target, path], stdout=subprocess.DEVNULL,
                          stderr=subprocess.PIPE, text=True, errors="replace",
                          env=os.environ | {"FIX": fix, "ASAN_OPTIONS": options})
    summary = re.search(r"SUMMARY: \w+: (stack-overflow|.*)", done.stderr)
    return summary[1] if summary else "timeout" if done.returncode == 124 else None


def judge_by_fixes(folder: Path, reduced: Path) -> tuple[list[str], list[str]]:
    """As sets.judge_reduced(). A result keeps its bug if it crashes, and the bug's fix alone cures
    it, or moves its crash to where it moves the original's."""
    target, labels = build_with_fixes(folder), sets.labels(folder)
    judged, lost = [], []
    for name in sorted(path.name for path in reduced.iterdir()):
        original, bug = sets.crashes(folder) / name, labels[name]
        fixed = ending(target, original, bug)
        if ending(target, original, "") in (None, fixed):
            continue
        judged.append(name)
        if (ending(target, reduced / name, "") in (None, "timeout", fixed)
                or ending(target, reduced / name, bug) not in (None, fixed)):
            lost.append(name)
    return judged, lost


def count_kept(folder: Path, reduced: Path) -> str:
    if targets.is_natural(folder) and not (folder / "fixes.patch").exists():
        return "-"
    judge = judge_by_fixes if targets.is_natural(folder) else sets.judge_reduced
    judged, lost = judge(folder, reduced)
    return f"{len(judged) - len(lost)} of {len(judged)}"


def print_row(title: str, folder: Path, inputs: Path, reduced: Path, seconds: float) -> None:
    """A share is the mean of each input's own, except for the last."""
    before, after = measure(folder, inputs), measure(folder, reduced)
    shares = [mean(100 - 100 * after[name][i] / before[name][i]
                   for name in after if before[name][i]) for i in range(3)]
    in_all = sum(after[name][1] for name in after) / sum(before[name][1] for name in after)
    tables.row(title, count_kept(folder, reduced), *shares, 100 - 100 * in_all, round(seconds))


@functools.cache
def reduce_first(folder: Path, count: int) -> tuple[Path, Path, float]:
    inputs = product.subset(folder, sets.first_of_each_bug(folder, count))
    reduced = product.new_folder()
    done = product.run(product.IGOR, "reduce", "-o", reduced, inputs, "--",
                       *targets.build(folder, "asan"))
    return inputs, reduced, done.seconds


def reduce(folders: list[Path]) -> None:
    """`igor reduce` on the first 12 inputs of each bug, or 2 in a natural set"""
    tables.header("set", *COLUMNS)
    for folder in folders:
        count = 2 if targets.is_natural(folder) else 12
        print_row(folder.name, folder, *reduce_first(folder, count))


def splits(folders: list[Path]) -> None:
    """Bug-F of the published clustering on reduced inputs, by its two settings"""
    def prepare(folder: Path) -> tuple[Path, dict[str, str]]:
        reduced = reduce_first(folder, 12)[1]
        return reduced, {name: bug for name, bug in sets.labels(folder).items()
                         if (reduced / name).exists()}

    accuracy.score_variants("splits", folders, prepare)


def run_tmin(command: list[str], reduced: Path, path: Path) -> None:
    """afl-tmin saves its best so far when it is interrupted."""
    subprocess.run(["timeout", "--signal=INT", "20", "afl-tmin", "-m", "none", "-i", path, "-o",
                    reduced / path.name, "-f", product.new_folder() / "input", "--", *command],
                   capture_output=True)


def tmin(folders: list[Path]) -> None:
    """`igor reduce` and afl-tmin (20 s an input at most) on the first input of each bug"""
    tables.header("set, tool", *COLUMNS)
    for folder in folders:
        inputs, ours, seconds = reduce_first(folder, 1)
        print_row(f"{folder.name}, igor", folder, inputs, ours, seconds)
        command, theirs = targets.build(folder, "afl"), product.new_folder()
        started = time.monotonic()
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(functools.partial(run_tmin, command, theirs), inputs.iterdir()))
        print_row(f"{folder.name}, afl-tmin", folder, inputs, theirs, time.monotonic() - started)
