"""Markdown tables, printed a row at a time."""

from collections.abc import Sequence
from pathlib import Path
from statistics import mean


def row(*cells: object) -> None:
    texts = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(texts)} |", flush=True)


def header(*titles: str) -> None:
    row(*titles)
    print("|---" + "|--:" * (len(titles) - 1) + "|")


def score_header(title: str, folders: list[Path], *more: str) -> None:
    header(title, *(folder.name for folder in folders), "mean", "hidden", "groups", *more)


def score_row(title: str, scores: Sequence[dict[str, float]], *more: object) -> None:
    """The bug-F of each set, then the totals."""
    each = [score["bug-F"] for score in scores]
    row(title, *each, mean(each), sum(score["hidden"] for score in scores),
        sum(score["groups"] for score in scores), *more)
