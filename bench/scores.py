"""How well a grouping matches the labels."""

from collections import Counter


def score(labels: dict[str, str], groups: dict[str, str]) -> dict[str, float]:
    """An input that `groups` leaves out counts as a group of its own."""
    group_of = {name: groups.get(name, f"alone {name}") for name in labels}
    both = Counter((bug, group_of[name]) for name, bug in labels.items())
    bug_size, group_size, total = Counter(labels.values()), Counter(group_of.values()), len(labels)
    best_f = {bug: max(2 * n / (size + group_size[g]) for (b, g), n in both.items() if b == bug)
              for bug, size in bug_size.items()}
    majority = {group: max((n, b) for (b, g), n in both.items() if g == group)
                for group in group_size}
    return {
        "bugs": len(bug_size),
        "groups": len(group_size),
        "purity": 100 * sum(n for n, _ in majority.values()) / total,
        "inverse": 100 * sum(max(n for (b, _), n in both.items() if b == bug)
                             for bug in bug_size) / total,
        "F": 100 * sum(best_f[bug] * size for bug, size in bug_size.items()) / total,
        "bug-F": 100 * sum(best_f.values()) / len(best_f),
        "hidden": len(bug_size.keys() - {bug for _, bug in majority.values()}),
    }


def row(title: str, scores: dict[str, float]) -> str:
    cells = (f"{key} {value:5.1f}" if isinstance(value, float) else f"{key} {value:3}"
             for key, value in scores.items())
    return f"{title:22}" + "  ".join(cells)
