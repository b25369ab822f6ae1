"""Few crashes of a program that is large or slow, where what igor pays once weighs most."""

import os
import resource
import shutil
import subprocess
import tarfile
import time
from collections.abc import Callable
from pathlib import Path
from unittest import mock

import product
import sets
import tables
import targets

EXAMPLE = targets.HERE.parent / "examples"


def processor_time() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def compare(title: str, inputs: Path, program: list[str], clock: Callable[[], float]) -> None:
    started = clock()
    for path in inputs.iterdir():
        assert subprocess.run([*program, path], capture_output=True,
                              env=os.environ | {"ASAN_OPTIONS": "symbolize=0"}).returncode
    replay, started = clock() - started, clock()
    with mock.patch.dict(os.environ, XDG_CACHE_HOME=str(product.new_folder())):
        done = product.triage(inputs, [*program, "@@"], "-j", 1)
    triage = clock() - started
    tables.row(title, len(done.groups), len(set(done.groups.values())), replay, triage,
               triage / replay, round(done.run.megabytes))


def header(unit: str) -> None:
    tables.header("target", "crashes", "groups", f"plain replay, {unit}", f"triage, {unit}",
                  "triage / replay", "peak MB")


def large(folders: list[Path]) -> None:
    """A first triage of Debian's clang, with an empty cache"""
    inputs = product.new_folder()
    for number in range(30):
        (inputs / f"{number}.c").write_text("".join(
            f"int f{i}(int n) {{ int sum = 0; while (n--) sum += n * {number}; return sum; }}\n"
            for i in range(2 + number % 5)
        ) + f"#pragma clang __debug {'crash' if number % 2 else 'parser_crash'}\n")
    header("processor s")
    compare("`clang -cc1`", inputs, [os.path.realpath(shutil.which("clang") or "clang"), "-cc1"],
            processor_time)


def slow(folders: list[Path]) -> None:
    """One crash of each of the example's bugs, with a sleep of 0.3 s in every run"""
    work, inputs = product.new_folder(), product.new_folder()
    with tarfile.open(EXAMPLE / "findings.tar.xz") as archive:
        archive.extractall(work)
    for name in sets.first_of_each_bug(EXAMPLE, 1):
        shutil.copy(work / "findings" / "default" / "crashes" / name, inputs)
    header("s")
    for when in ("before", "after"):
        targets.run(f"clang {targets.ASAN} -DSLEEPS_{when.upper()} -include "
                    f"{targets.HERE}/programs/sleeper.h {EXAMPLE}/sprite.c -o {work / when}")
        compare(f"sleeps {when} it reads", inputs, [str(work / when)], time.monotonic)
