"""The labelled sets: their folders, inputs and labels."""

import os
import subprocess
import tarfile
from pathlib import Path

import targets
from collector import findings


def sets_in(folder: Path) -> dict[str, Path]:
    return {path.parent.name: path.parent for path in sorted(folder.glob("*/labels.tsv"))}


NATURAL = sets_in(targets.HERE / "natural")
FIRST = sets_in(targets.HERE / "sets")
FURTHER = sets_in(targets.HERE / "further" / "sets")
KINDS = sets_in(targets.HERE / "kinds")
PLANTED = {findings.FOLDER.name: findings.FOLDER}  # its inputs and labels are generated
# These have shaped the method. Any other natural set is set aside: its errors stay unread.
STUDIED = {name: NATURAL[name]
           for name in ("cimg", "dcraw", "devil", "hummus", "jimtcl", "libxslt", "mruby")}
ASIDE = {name: path for name, path in NATURAL.items() if name not in STUDIED}
FAMILIES = {"natural": NATURAL, "studied": STUDIED, "aside": ASIDE, "first": FIRST,
            "further": FURTHER, "kinds": KINDS, "planted": PLANTED}


def find(name: str) -> Path:
    known = NATURAL | FIRST | FURTHER | KINDS | PLANTED
    folder = known.get(name, Path(name))
    if not (folder / "set.json").exists() and not targets.is_natural(folder):
        raise SystemExit(f"no set named {name}; there are: {' '.join(known)}")
    return folder.resolve()


def choose(names: str) -> list[Path]:
    """The sets and families of sets in a list parted by commas, each set once."""
    return list(dict.fromkeys(
        folder for name in names.split(",")
        for folder in (FAMILIES[name].values() if name in FAMILIES else [find(name)])))


def read_pairs(path: Path) -> dict[str, str]:
    rows = (line.split("\t") for line in path.read_text().splitlines())
    return {Path(row[0]).name: row[1] for row in rows if len(row) > 1 and row[1]}


def labels(folder: Path) -> dict[str, str]:
    home = inputs(folder).parent if folder in PLANTED.values() else folder
    return read_pairs(home / "labels.tsv")


def first_of_each_bug(folder: Path, count: int) -> dict[str, str]:
    """The labels of each bug's first `count` inputs."""
    kept: dict[str, str] = {}
    for name, bug in sorted(labels(folder).items()):
        if list(kept.values()).count(bug) < count:
            kept[name] = bug
    return kept


def inputs(folder: Path) -> Path:
    out = targets.CACHE / folder.name / "findings"
    if out.exists():
        return out
    if folder in PLANTED.values():
        findings.write(out)
    else:
        with tarfile.open(folder / "inputs.tar.xz") as archive:
            archive.extractall(out)
    return out


def crashes(folder: Path) -> Path:
    return inputs(folder) / "crashes"


def keeps_bug(command: list[str], path: Path, bug: str) -> bool:
    """Whether the input crashes with that one check removed, and passes with none removed."""
    def crashes_without(number: int) -> bool:
        options = "symbolize=0:detect_leaks=0:handle_abort=1:exitcode=77"
        return subprocess.run(
            ["timeout", "5", *command[:-1], path], stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"BUG": str(number), "ASAN_OPTIONS": options}).returncode == 77

    return crashes_without(int(bug[1:])) and not crashes_without(0)


def judge_reduced(folder: Path, reduced: Path) -> tuple[list[str], list[str]]:
    """The names in `reduced` whose original shows its bug, and those of them that lost it."""
    command, bug = targets.build(folder, "switch"), labels(folder)
    names = sorted(path.name for path in reduced.iterdir())
    judged = [name for name in names if keeps_bug(command, crashes(folder) / name, bug[name])]
    return judged, [name for name in judged if not keeps_bug(command, reduced / name, bug[name])]
