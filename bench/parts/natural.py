"""The default method on natural bugs. These parts share one triage of each set."""

import shutil
from collections import Counter, defaultdict
from pathlib import Path
from statistics import mean
from typing import Any

import product
import sets
import tables
import targets
from parts import accuracy

STACK_METHODS = ("site", "stack:5")
LEVELS = ("high", "medium", "low")

Scores = list[dict[str, float]]  # of the default method, then of each stack method


def triage(folder: Path) -> product.Triage:
    return product.triage_set(folder, "asan", "-j", 1)  # as `replays` times it


def score_methods(folder: Path) -> Scores:
    stacks = (product.triage_set(folder, "asan", "--method", method, "--effort", 0)
              for method in STACK_METHODS)
    return [done.score(sets.labels(folder)) for done in (triage(folder), *stacks)]


def print_row(title: str, folders: list[Path]) -> None:
    """Bug-F is the mean over these sets, and the counts are sums."""
    ours, *stacks = (
        {"bug-F": mean(score["bug-F"] for score in each)} |
        {key: sum(score[key] for score in each) for key in ("bugs", "hidden", "groups")}
        for each in zip(*map(score_methods, folders)))
    tables.row(title, sum(len(sets.labels(folder)) for folder in folders),
               *(ours[key] for key in ("bugs", "bug-F", "hidden", "groups")),
               *(f"{score['bug-F']:.1f} ({score['hidden']})" for score in stacks))


def natural(folders: list[Path]) -> None:
    """Bug-F of the default method, and bug-F (hidden) of the stack methods"""
    tables.header("set", "inputs", "bugs", "`root-cause`", "hidden", "groups",
                  *(f"`{method}`" for method in STACK_METHODS))
    aside = [folder for folder in folders if folder in sets.ASIDE.values()]
    planted = [folder for folder in folders if folder in sets.PLANTED.values()]
    others = [folder for folder in folders if folder not in aside + planted]
    for family, mark in ((aside, " (set aside)"), (others, ""), (planted, " (planted)")):
        for folder in family:
            print_row(folder.name + mark, [folder])
        if len(family) > 1:
            print_row("mean or sum" + mark, family)


def kinds(folders: list[Path]) -> None:
    """The same for hangs, leaks and UBSan's findings"""
    natural(folders)


def confidence(folders: list[Path]) -> None:
    """The groups of each level of confidence that hold exactly one bug"""
    bug_counts: dict[str, list[int]] = {level: [] for level in LEVELS}
    for folder in folders:
        labels, done = sets.labels(folder), triage(folder)
        bugs = defaultdict(set)
        for name, group in done.groups.items():
            bugs[group].add(labels[name])
        for document in done.report()["groups"]:
            bug_counts[document["evidence"]["confidence"]].append(len(bugs[document["id"]]))
    tables.header("confidence", "groups", "with one bug", "share, %")
    for level, counts in bug_counts.items():
        pure = counts.count(1)
        tables.row(level, len(counts), pure, 100 * pure / len(counts) if counts else "-")


def experiments(folders: list[Path]) -> None:
    """Bug-F of the default method with each kind of witness left out"""
    def prepare(folder: Path) -> tuple[Path, dict[str, str]]:
        copy = product.new_folder()
        shutil.copytree(triage(folder).folder, copy, dirs_exist_ok=True)
        return copy, sets.labels(folder)

    accuracy.score_variants("omissions", folders, prepare)


def is_near(frames: list[Any], fix: str) -> bool:
    """Whether one of the first three frames is within three lines of the fix."""
    file, line = fix.rsplit(":", 1)
    return any(Path(frame["file"] or "").name == Path(file).name
               and abs(frame["line"] - int(line)) <= 3 for frame in frames[:3])


def diagnoses(folders: list[Path]) -> None:
    """Bugs whose fix is near the first three suspects or frames, and those that have a guard"""
    tables.header("set", "bugs", "suspects", "stack", "guard")
    rows = []
    for folder in folders:
        labels, done = sets.labels(folder), triage(folder)
        groups = {group["id"]: group for group in done.report()["groups"]}
        found = []
        for line in (folder / "bugs.tsv").read_text().splitlines():
            bug, _, fix = line.split("\t")[:3]
            own = Counter(done.groups.get(name) for name in labels if labels[name] == bug)
            group = groups[own.most_common(1)[0][0]]
            found.append((is_near([each["frame"] for each in group["suspects"]], fix),
                          is_near(group["stack"], fix), group["guard"] is not None))
        rows.append([len(found), *map(sum, zip(*found))])
        tables.row(folder.name, *rows[-1])
    tables.row("all", *map(sum, zip(*rows)))


def split_in_half(folder: Path) -> Path:
    """A folder with every other input in "made", as a fuzzer leaves them; the rest in "held"."""
    out = product.new_folder()
    (out / "held").mkdir()
    for kind in ("crashes", "queue"):
        (out / "made" / kind).mkdir(parents=True)
        for index, path in enumerate(sorted((sets.inputs(folder) / kind).iterdir())):
            held = out / "held" / (path.name if kind == "crashes" else f"queue-{path.name}")
            shutil.copy(path, held if index % 2 else out / "made" / kind)
    return out


def test_guards(folder: Path) -> Counter[str]:
    labels, halves = sets.labels(folder), split_in_half(folder)
    command = targets.build(folder, "asan")
    done = product.triage(halves / "made", command, *product.BRIEF, into=halves / "out")
    guarded = {}  # each bug's largest group
    for bug in set(labels.values()):
        own = Counter(group for name, group in done.groups.items() if labels[name] == bug)
        guarded[bug] = own.most_common(1)[0][0] if own else None
    counts: Counter[str] = Counter()
    for line in product.run(product.LAB, "guards", halves, *command).out.splitlines():
        group, name, outcome, stopped = line.split("\t")
        is_own = name in labels and guarded[labels[name]] == group
        if is_own or (outcome == "passed" and group in guarded.values()):
            counts["own" if is_own else "passing"] += 1
            counts["own stopped" if is_own else "passing stopped"] += int(stopped)
    return counts


def guards(folders: list[Path]) -> None:
    """Guards made from half of the inputs, and tested on the other half"""
    def print_counts(title: str, counts: Counter[str]) -> None:
        tables.row(title, *(cell for kind in ("own", "passing") for cell in (
            counts[kind], f"{100 * counts[kind + ' stopped'] / max(counts[kind], 1):.2f}")))

    tables.header("set", "runs of own inputs", "stopped, %", "passing runs", "stopped, %")
    total: Counter[str] = Counter()
    for folder in folders:
        counts = test_guards(folder)
        print_counts(folder.name, counts)
        total += counts
    print_counts("all", total)
