"""How well the methods group."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import mean

import peers
import product
import scores
import sets
import tables
import targets

PLAIN = ("--timeout", "1s")  # many inputs hang a build that does not catch their bug


def score_options(title: str, folders: list[Path], *options: object) -> None:
    done = [product.triage_set(folder, "asan", *options) for folder in folders]
    tables.score_row(title, [t.score(sets.labels(folder)) for t, folder in zip(done, folders)],
                     round(sum(t.run.seconds for t in done)))


def methods(folders: list[Path]) -> None:
    """Bug-F of the default method and the paper's baselines"""
    tables.score_header("method", folders, "seconds")
    score_options("`root-cause`", folders)
    score_options("`root-cause`, `--effort 0`", folders, "--effort", 0)
    for method in ("site", "stack:5", "stack:7", "stack:full", "coverage"):
        score_options(f"`{method}`, `--effort 0`", folders, "--method", method, "--effort", 0)


def total_row(rows: list[list[float]]) -> None:
    inputs, bugs, score, hidden, groups, *others = zip(*rows)
    tables.row("all", sum(inputs), sum(bugs), mean(score), sum(hidden), sum(groups),
               *map(mean, others))


def further(folders: list[Path]) -> None:
    """Bug-F on the further sets"""
    tables.header("set", "inputs", "bugs", "`root-cause`", "hidden", "groups", "`site`",
                  "`stack:5`", "`stack:full`")
    rows = []
    for folder in folders:
        labels = sets.labels(folder)
        ours = product.triage_set(folder, "asan", *product.BRIEF).score(labels)
        stacks = (product.triage_set(folder, "asan", "--method", method, "--effort", 0)
                  for method in ("site", "stack:5", "stack:full"))
        rows.append([len(labels), *(ours[key] for key in ("bugs", "bug-F", "hidden", "groups")),
                     *(done.score(labels)["bug-F"] for done in stacks)])
        tables.row(folder.name, *rows[-1])
    total_row(rows)


def published(folders: list[Path]) -> None:
    """Bug-F of the published method on all inputs"""
    tables.score_header("method", folders, "seconds")
    score_options("`igor`, `--effort 100`", folders, "--method", "igor", "--effort", 100)


def others(folders: list[Path]) -> None:
    """Bug-F of models of other tools"""
    groupings = [peers.group(peers.collect(targets.build(folder, "asan"),
                                           sorted(sets.crashes(folder).iterdir())))
                 for folder in folders]
    tables.score_header("model", folders)
    for title in peers.METHODS:
        tables.score_row(title, [scores.score(sets.labels(folder), grouping[title])
                                 for folder, grouping in zip(folders, groupings)])


def crashing_labels(folder: Path, done: product.Triage) -> dict[str, str]:
    """The labels of the inputs that crash on a build. The others show no bug there."""
    return {name: bug for name, bug in sets.labels(folder).items()
            if done.outcomes.get(name) in ("crash", "flaky")}


def plain(folders: list[Path]) -> None:
    """Bug-F without a sanitizer, on the inputs that crash there"""
    tables.header("set", "inputs", "bugs", "`root-cause`", "hidden", "groups", "`site`",
                  "`stack:5`", "`stack:full`")
    rows = []
    for folder in folders:
        ours = product.triage_set(folder, "plain", *PLAIN, *product.BRIEF)
        labels = crashing_labels(folder, ours)
        inputs, score = product.subset(folder, labels), ours.score(labels)
        stacks = (product.triage(inputs, targets.build(folder, "plain"), *PLAIN, "--method", method,
                                 "--effort", 0) for method in ("site", "stack:5", "stack:full"))
        rows.append([len(labels), *(score[key] for key in ("bugs", "bug-F", "hidden", "groups")),
                     *(done.score(labels)["bug-F"] for done in stacks)])
        tables.row(folder.name, *rows[-1])
    total_row(rows)


def score_variants(experiment: str, folders: list[Path],
                   prepare: Callable[[Path], tuple[Path, dict[str, str]]]) -> None:
    """Prints the scores of each variant that one of igor-lab's experiments tries.
    `prepare` gives, for a set, the experiment's folder and the labels of the inputs in it."""
    results = defaultdict(list)
    for folder in folders:
        path, labels = prepare(folder)
        groupings: dict[str, dict[str, str]] = defaultdict(dict)
        out = product.run(product.LAB, experiment, path, *targets.build(folder, "asan")).out
        for variant, name, group in (line.split("\t") for line in out.splitlines()):
            groupings[variant][Path(name).name] = group
        for variant, groups in groupings.items():
            results[variant].append(scores.score(labels, groups))
    tables.score_header("variant", folders)
    for variant, each in results.items():
        tables.score_row(variant, each)
