"""Generates the set's inputs, and labels each by the fix that cures it."""

import itertools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import targets
from collector import scripts

FOLDER = Path(__file__).resolve().parent
CRASHES, PASSING = 297, 30


def crashes_with(fixes: set[str], path: Path) -> bool:
    target = targets.CACHE / FOLDER.name / "fixes" / "target"
    if not target.exists():
        subprocess.run([FOLDER / "build", target.parent], check=True,
                       env=os.environ | {"CC": "clang", "CFLAGS": targets.ASAN, "FIXES": "1"})
    settings = {"FIX": ",".join(fixes), "ASAN_OPTIONS": "symbolize=0:detect_leaks=0:exitcode=77"}
    return subprocess.run([target, path], capture_output=True, timeout=60,
                          env=os.environ | settings).returncode == 77


def has_only(bug: str, path: Path) -> bool:
    """Whether that bug's fix alone cures the input, and all the others together do not."""
    return crashes_with(scripts.TRIGGERS.keys() - {bug}, path) and not crashes_with({bug}, path)


def write_crashes(out: Path, count: int, depth: float = 1) -> dict[str, str]:
    """The bugs take turns. Returns the labels."""
    labels = {}
    for number, bug in zip(range(count), itertools.cycle(scripts.TRIGGERS)):
        path = out / f"{number:04}"
        for attempt in range(10):
            path.write_text(scripts.script(10 * number + attempt, bug, depth))
            if has_only(bug, path):
                break
        else:
            sys.exit(f"no script shows {bug} alone; the last one tried is {path}")
        labels[path.name] = bug
    return labels


def write(out: Path) -> None:
    """Makes `out` as a fuzzer leaves it, and labels.tsv beside it."""
    partial = out.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    for kind in ("crashes", "queue"):
        (partial / kind).mkdir(parents=True)
    for number in range(PASSING):
        (partial / "queue" / f"{number:04}").write_text(scripts.script(10 * CRASHES + number, None))
    labels = write_crashes(partial / "crashes", CRASHES)
    out.with_name("labels.tsv").write_text("".join(f"{n}\t{bug}\n" for n, bug in labels.items()))
    partial.rename(out)
