"""A seed's program in a folder, with its inputs and labels; and the proof of those labels."""

import os
import re
import shlex
import signal
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

from . import lifetimes, objects, resources, source, values
from .program import Program

MEMORY_MIB = 128
KINDS: dict[str, Callable[[Program], None]] = {kind.__name__.replace("_", "-"): kind for kind in (
    values.stored_index, values.stored_length, values.one_copy, values.one_assertion,
    values.one_buffer, values.null_in_callers, values.stored_failure, values.wrapped_size,
    values.cut_size, values.signed_size, values.zero_divisor, values.round_trip,
    objects.no_terminator, objects.wrong_struct, objects.wrong_class, objects.stray_write,
    objects.unset_variable, objects.misused_container, lifetimes.kept_across_realloc,
    lifetimes.dangling_pointer, lifetimes.poisoned_pool, lifetimes.released_twice,
    lifetimes.missed_root, lifetimes.invalidated_iterator, resources.recursion,
    resources.endless_growth, resources.leak)}


def kind_of(seed: int) -> str:
    """The kinds take turns, so that any run of seeds covers them evenly."""
    return list(KINDS)[(seed - 1) % len(KINDS)]


class Case:
    def __init__(self, seed: int, kind: str, parent: Path) -> None:
        self.program, self.folder = Program(seed), parent / f"{seed}-{kind}"
        KINDS[kind](self.program)
        self.program.plant()
        self.spelling = self.program.spelling
        self.source = "target.cc" if self.spelling.cxx else "target.c"
        self.labels: dict[str, int] = {}

    def write(self) -> None:
        (self.folder / "crashes").mkdir(parents=True)
        (self.folder / "passing").mkdir()
        (self.folder / self.source).write_text(source.render(self.program))
        for i, (site, data) in enumerate(self.program.crashing_inputs()):
            (self.folder / f"crashes/in-{i:02}").write_bytes(data)
            self.labels[f"in-{i:02}"] = site
        for i, data in enumerate(self.program.passing_inputs()):
            (self.folder / f"passing/ok-{i:02}").write_bytes(data)
        (self.folder / "labels.tsv").write_text(
            "".join(f"{name}\t{site}\n" for name, site in self.labels.items()))
        (self.folder / "commands").write_text(
            f"{shlex.join(self.compiler(0))}\nigor {shlex.join(self.triage_arguments())}\n")

    def compiler(self, fix: int) -> list[str]:
        spelling = self.spelling
        driver = {"gcc": "g++", "clang": "clang++"}[spelling.compiler]
        return [driver if spelling.cxx else spelling.compiler, f"-O{spelling.level}", "-g", "-w",
                *["-fsanitize=address"] * spelling.asan, f"-DFIX={fix}", self.source,
                "-o", f"fixed-{fix}" if fix else "target"]

    def build(self, fix: int = 0) -> Path:
        command = self.compiler(fix)
        subprocess.run(command, cwd=self.folder, check=True)
        return self.folder / command[-1]

    def triage_arguments(self) -> list[str]:
        passing = ["--passing", "passing"] * self.spelling.passing
        return ["triage", "-j1", "-o", "out", "--memory-limit", str(MEMORY_MIB), *passing,
                "crashes", "--", "./target", "@@"]

    def disputes(self) -> Iterator[str]:
        """Each run that belies the labels. A crashing input must fail as its kind says under every
        build but that with its own fix, and all other runs must pass."""
        for fix in (0, *self.program.faults):
            target = self.build(fix)
            for path in sorted([*self.folder.glob("crashes/*"), *self.folder.glob("passing/*")]):
                failure, cured = ending(target, path), self.labels.get(path.name, fix) == fix
                if bool(failure) if cured else not re.search(self.program.failure, failure):
                    summary = re.search("SUMMARY: .*|$", failure)
                    told = summary and summary[0] or failure[-200:] or "passes"
                    yield f"{path.name} with FIX={fix}: {told}"


def ending(target: Path, path: Path) -> str:
    """What a failing run printed and how it ended, or nothing if it passed."""
    options = f"symbolize=0:detect_leaks=1:hard_rss_limit_mb={MEMORY_MIB}"
    done = subprocess.run([target, path], capture_output=True, text=True, errors="replace",
                          timeout=20, cwd=target.parent, env=os.environ | {"ASAN_OPTIONS": options})
    if done.returncode < 0:
        return done.stderr + signal.Signals(-done.returncode).name
    return done.stderr + f"exit {done.returncode}" if done.returncode else ""
