"""One library behind several harnesses, whose groups must be joined across the binaries."""

import os
import shlex
import shutil
from collections import defaultdict
from pathlib import Path

import product
import scores
import sets
import tables
import targets

ALIGNMENTS = {"first": 16, "second": 64, "third": 256}  # so that no address is the same in two


def build(folder: Path, name: str) -> list[str]:
    """The library's sources in one place for all, and a harness in a file of its own."""
    program, *arguments = targets.build(folder, "asan")
    home = targets.CACHE / folder.name / "harnesses"
    out = home / name / "target"
    if not out.exists():
        shutil.copytree(folder, out.parent, dirs_exist_ok=True)
        for tarball in Path(program).parent.glob("*.tar.*"):
            shutil.copy(tarball, home)
        flags = f"{targets.ASAN} -falign-functions={ALIGNMENTS[name]}"
        targets.run(shlex.join([str(out.parent / "build"), str(home)]),
                    env=os.environ | {"CFLAGS": flags})
        (home / "target").rename(out)
    return [str(out), *arguments]


def triage_divided(folder: Path) -> product.Triage:
    """The crashes are dealt out in turn, and each harness has all the passing inputs."""
    names, into = sorted(sets.labels(folder)), product.new_folder()
    for number, name in enumerate(ALIGNMENTS):
        done = product.triage(product.subset(folder, names[number::len(ALIGNMENTS)]),
                              build(folder, name), *product.BRIEF, "--harness", name,
                              "--passing", sets.inputs(folder) / "queue", into=into)
    return done


def count_whole(labels: dict[str, str], groups: dict[str, str]) -> int:
    found = defaultdict(set)
    for name, bug in labels.items():
        found[bug].add(groups.get(name))
    return sum(len(each) == 1 for each in found.values())


def harnesses(folders: list[Path]) -> None:
    """A natural set's crashes, divided among three harness binaries"""
    tables.header("set", "harnesses", "bugs", "in one group", "groups", "hidden", "bug-F")
    for folder in folders:
        labels = sets.labels(folder)
        for count, done in ((1, product.triage_set(folder, "asan", *product.BRIEF)),
                            (len(ALIGNMENTS), triage_divided(folder))):
            score = scores.score(labels, done.groups)
            tables.row(folder.name, count, score["bugs"], count_whole(labels, done.groups),
                       score["groups"], score["hidden"], score["bug-F"])
