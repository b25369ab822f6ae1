"""Single steps on one labelled set."""

import argparse
import shlex
from pathlib import Path

import peers
import scores
import sets
import targets


def add_set(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("set", type=sets.find)


def add_build_arguments(parser: argparse.ArgumentParser) -> None:
    add_set(parser)
    parser.add_argument("kind", choices=targets.KINDS)
    parser.add_argument("--fix", nargs="+", default=[], metavar="BUG",
                        help="put these bugs' checks back; not for a natural set")


def add_set_and_path(parser: argparse.ArgumentParser) -> None:
    add_set(parser)
    parser.add_argument("path", type=Path)


def build(args: argparse.Namespace) -> None:
    """Build a set's target, and print its command line"""
    print(shlex.join(targets.build(args.set, args.kind, frozenset(args.fix))))


def inputs(args: argparse.Namespace) -> None:
    """Unpack a set's crashes/ and queue/, and print their folder"""
    print(sets.inputs(args.set))


def score(args: argparse.Namespace) -> None:
    """Score a file of INPUT<TAB>GROUP lines"""
    groups = sets.read_pairs(args.path)
    print(scores.row(args.set.name, scores.score(sets.labels(args.set), groups)))


def score_peers(args: argparse.Namespace) -> None:
    """Score the stack-based methods on a set"""
    command, paths = targets.build(args.set, "asan"), sorted(sets.crashes(args.set).iterdir())
    for name, groups in peers.group(peers.collect(command, paths)).items():
        print(scores.row(name, scores.score(sets.labels(args.set), groups)))


def kept(args: argparse.Namespace) -> None:
    """Check that a folder's reduced inputs, named like their originals, keep their bug"""
    judged, lost = sets.judge_reduced(args.set, args.path)
    print(*lost, f"kept {len(judged) - len(lost)} of {len(judged)}", sep="\n")
