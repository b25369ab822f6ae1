"""Triages generated programs, and tells which are not grouped as their planted bugs."""

import argparse
import random
import shutil
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

import product
import tables

from .case import KINDS, Case, kind_of

FRESH = 100
EXACT, SPLIT, MERGED, LOST = VERDICTS = ("exact", "split", "merged", "lost")


def seed_range(text: str) -> range:
    first, _, last = text.partition("-")
    if seeds := range(int(first), int(last or first) + 1):
        return seeds
    raise ValueError(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seeds", type=seed_range, metavar="A-B",
                        help=f"a range of seeds, or one; default: {FRESH} fresh ones")
    parser.add_argument("--kind", choices=KINDS, metavar="K",
                        help=f"plant this kind for every seed: {', '.join(KINDS)}")
    parser.add_argument("--keep", type=Path, metavar="DIR",
                        help="leave each program, its inputs, labels, commands and triage in "
                             "DIR/SEED-KIND, in place of any that is there")
    parser.add_argument("--check", action="store_true",
                        help="run no triage; prove that each input fails, and that only its own "
                             "fix cures it")


def groups_of(case: Case) -> dict[str, Counter[int]]:
    """How many inputs of each bug each group holds. Inputs without a group are under ""."""
    case.build()
    done = subprocess.run([product.IGOR.resolve(), *case.triage_arguments()], cwd=case.folder,
                          capture_output=True, text=True, errors="replace")
    found = {}
    if done.returncode:
        print(f"{case.folder.name}: igor ended with {done.returncode}\n{done.stderr[-1000:]}",
              file=sys.stderr)
    else:
        rows = product.run(product.IGOR, "report", case.folder / "out", "--format", "tsv").out
        found = product.column(rows, 1)
    groups: dict[str, Counter[int]] = defaultdict(Counter)
    for name, bug in case.labels.items():
        groups[found.get(name, "")][bug] += 1
    return groups


def verdict(groups: dict[str, Counter[int]], bugs: int) -> str:
    """The worst that happened: an input in no group, two bugs in one, or a bug in several."""
    if "" in groups:
        return LOST
    if any(len(held) > 1 for held in groups.values()):
        return MERGED
    return SPLIT if len(groups) > bugs else EXACT


def measure(case: Case, title: str) -> str:
    groups, bugs = groups_of(case), len(case.program.faults)
    if (result := verdict(groups, bugs)) != EXACT:
        contents = sorted("".join(map(str, sorted(held.elements()))) + "?" * (not group)
                          for group, held in groups.items())
        print(f"{title}: {result}, groups {len(groups.keys() - {''})}, bugs {bugs}:", *contents,
              flush=True)
    return result


def check(case: Case, title: str) -> str:
    if disputes := list(case.disputes()):
        print(f"{title}: {len(disputes)} runs belie the labels, first {disputes[0]}", flush=True)
    return "disputed" if disputes else "proved"


def print_table(results: dict[str, Counter[str]], columns: tuple[str, ...]) -> None:
    print()
    tables.header("kind", "programs", *columns)
    rows = [(kind, results[kind]) for kind in KINDS if kind in results]
    for name, counts in [*rows, ("all", sum(results.values(), Counter[str]()))]:
        tables.row(name, counts.total(), *(counts[column] for column in columns))


def run(args: argparse.Namespace) -> None:
    """Generated programs whose groups are exactly their planted bugs"""
    seeds = args.seeds
    if not seeds:
        first = random.randrange(10**4, 10**9)
        seeds = range(first, first + FRESH)
        print(f"seeds {first}-{seeds[-1]}", flush=True)
    parent = args.keep.resolve() if args.keep else product.new_folder()
    results: dict[str, Counter[str]] = defaultdict(Counter)
    for seed in seeds:
        kind = args.kind or kind_of(seed)
        case = Case(seed, kind, parent)
        if (case.folder / "commands").exists():
            shutil.rmtree(case.folder)
        case.write()
        title = f"seed {seed} {kind} ({case.spelling})"
        results[kind][(check if args.check else measure)(case, title)] += 1
        if not args.keep:
            shutil.rmtree(case.folder)
    print_table(results, ("proved", "disputed") if args.check else VERDICTS)
    if any(counts["disputed"] for counts in results.values()):
        sys.exit(1)
