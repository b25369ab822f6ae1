"""What follows a triage: finding the missing check, verifying a fix, and the next night."""

import shutil
import subprocess
from collections import Counter
from pathlib import Path

import product
import sets
import tables
import targets


def verify(folders: list[Path]) -> None:
    """The share of inputs that `igor verify` rightly calls fixed or not, for three fixes a set"""
    tables.header("set", "fixed bugs", "right, %")
    for folder in folders:
        labels, done = sets.labels(folder), product.triage_set(folder, "asan")
        bugs, shares = sorted(set(labels.values()))[:3], []
        for bug in bugs:
            fates = product.column(product.run(
                product.IGOR, "verify", done.folder, "--format", "tsv", "--",
                *targets.build(folder, "asan", frozenset([bug]))).out, 2)
            right = sum((fates[name] == "fixed") == (labels[name] == bug) for name in labels)
            shares.append(f"{100 * right / len(labels):.1f}")
        tables.row(folder.name, ", ".join(bugs), ", ".join(shares))


def share_kept(before: product.Triage, after: product.Triage) -> float:
    kept = sum(after.groups.get(name) == group for name, group in before.groups.items())
    return 100 * kept / len(before.groups)


def ids(folders: list[Path]) -> None:
    """The share of inputs that keep their group's id"""
    tables.header("set", "inputs doubled, %", "lines inserted and rebuilt, %")
    for folder in folders:
        command = targets.build(folder, "asan")
        inputs = product.subset(folder, sorted(sets.labels(folder))[::2])
        half = product.triage(inputs, command, *product.BRIEF)
        shutil.copytree(sets.crashes(folder), inputs, dirs_exist_ok=True)
        whole = product.triage(inputs, command, *product.BRIEF, into=half.folder)
        moved = product.triage(inputs, targets.build(folder, "asan", moved=True), *product.BRIEF,
                               into=half.folder)
        tables.row(folder.name, share_kept(half, whole), share_kept(whole, moved))


def function_at(source: Path, line: int) -> str:
    tags = subprocess.check_output(["ctags", "-x", "--kinds-c=f", "--language-force=c", source],
                                   text=True, errors="replace")
    starts = ((int(tag.split()[2]), tag.split()[0]) for tag in tags.splitlines())
    return max(start for start in starts if start[0] <= line)[1]


def suspects(folders: list[Path]) -> None:
    """Bugs whose removed check's function is among the first five, in the bug's main group"""
    tables.header("set", "bugs", "`igor show`", "stack")
    for folder in folders:
        spec = targets.spec_of(folder)
        labels, done = sets.labels(folder), product.triage_set(folder, "asan")
        groups = {group["id"]: group for group in done.report()["groups"]}
        sources = Path(targets.build(folder, "asan")[0]).parent / "src"
        bugs = [bug for bug in spec["bugs"] if bug["id"] in labels.values()]
        ours = theirs = 0
        for bug in bugs:
            own = Counter(done.groups.get(name) for name in labels if labels[name] == bug["id"])
            group = groups[own.most_common(1)[0][0]]
            function = function_at(sources / bug["file"], bug["line"])
            ours += function in [each["frame"]["function"] for each in group["suspects"][:5]]
            theirs += function in [frame["function"] for frame in group["stack"][:5]]
        tables.row(folder.name, len(bugs), ours, theirs)
