"""What a triage and a reduction cost. Each ratio is taken within one row."""

import functools
import os
import random
import re
import shutil
import subprocess
import time
from pathlib import Path
from statistics import median

import peers
import product
import sets
import tables
import targets

AFL_SETTINGS = {"AFL_NO_UI": "1", "AFL_SKIP_CPUFREQ": "1", "AFL_NO_AFFINITY": "1",
                "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES": "1"}


def time_replay(command: list[str], paths: list[Path]) -> float:
    """Seconds for a symbolized report on each input, one at a time."""
    started = time.monotonic()
    reports = [peers.report(command, path, symbolized=True) for path in paths]
    seconds = time.monotonic() - started
    assert any(" in " in report for report in reports), "llvm-symbolizer is missing"
    return seconds


@functools.cache
def time_set_replay(folder: Path) -> float:
    """The same for a whole set, estimated from every tenth input."""
    command, paths = targets.build(folder, "asan"), sorted(sets.crashes(folder).iterdir())
    return time_replay(command, paths[::10]) * len(paths) / len(paths[::10])


def print_replay_row(folder: Path) -> float:
    """Returns triage / replay."""
    replay, paths = time_set_replay(folder), sorted(sets.crashes(folder).iterdir())
    full, quick = (product.triage_set(folder, "asan", "-j", 1, *options)
                   for options in ((), ("--effort", 0)))
    ratio = full.run.seconds / replay
    tables.row(folder.name, replay, full.run.seconds, f"{ratio:.2f}", quick.run.seconds,
               replay / quick.run.seconds, full.score(sets.labels(folder))["bug-F"],
               round(full.run.own_megabytes),
               round(product.target_megabytes(targets.build(folder, "asan"), paths[::10])))
    return ratio


def replays(folders: list[Path]) -> None:
    """A triage on one processor, counted in symbolized replays (timed on every tenth input)"""
    tables.header("set", "replay, s", "triage, s", "triage / replay", "`--effort 0`, s",
                  "replay / `--effort 0`", "bug-F", "igor's peak MB", "target's peak MB")
    ratios = {folder: print_replay_row(folder) for folder in folders}
    print()
    tables.header("triage / replay", "sets", "best", "median", "worst")
    for title, family in (("natural", sets.NATURAL), ("planted", sets.PLANTED),
                          ("removed checks", sets.FIRST | sets.FURTHER)):
        if own := [ratio for folder, ratio in ratios.items() if folder in family.values()]:
            figures = (min(own), median(own), max(own))
            tables.row(title, len(own), *(f"{figure:.2f}" for figure in figures))


def afl_rate(folder: Path, inputs: Path) -> float:
    out = product.new_folder()
    subprocess.run(["afl-fuzz", "-C", "-V", "10", "-m", "none", "-t", "1000+", "-i", inputs, "-o",
                    out, "--", *targets.build(folder, "afl")], env=os.environ | AFL_SETTINGS,
                   capture_output=True, check=True)
    stats = (out / "default" / "fuzzer_stats").read_text()
    return float(re.findall(r"execs_per_sec *: (\S+)", stats)[0])


def rate(folders: list[Path]) -> None:
    """Runs a second on one processor, from the first input of each bug"""
    tables.header("set", "`igor reduce`", "`afl-fuzz -C`", "ratio")
    for folder in folders:
        inputs = product.subset(folder, sets.first_of_each_bug(folder, 1))
        done = product.run(product.IGOR, "reduce", "-j", 1, "-o", product.new_folder(), inputs,
                           "--", *targets.build(folder, "asan"))
        ours, theirs = done.runs / done.seconds, afl_rate(folder, inputs)
        tables.row(folder.name, round(ours), round(theirs), f"{ours / theirs:.2f}")


def add_mutants(folder: Path, out: Path, numbers: range) -> None:
    """Each has one byte of its second half replaced, and a few random ones at its end."""
    parents = [path.read_bytes() for path in sorted(sets.crashes(folder).iterdir())]
    for number in numbers:
        chance = random.Random(number)
        mutant = bytearray(chance.choice(parents))
        mutant[chance.randrange(len(mutant) // 2, len(mutant))] = chance.choice(mutant)
        (out / str(number)).write_bytes(mutant + chance.randbytes(4))


def scale(folders: list[Path]) -> None:
    """A triage of mutants of the first set's crashes"""
    tables.header("inputs", "crash", "groups", "seconds", "peak MB")
    inputs, made = product.new_folder(), 0
    for count in (5_000, 50_000, 250_000):
        add_mutants(folders[0], inputs, range(made, count))
        made = count
        done = product.triage(inputs, targets.build(folders[0], "asan"))
        tables.row(count, len(done.groups), len(set(done.groups.values())), done.run.seconds,
                   round(done.run.megabytes))
    shutil.rmtree(inputs)
