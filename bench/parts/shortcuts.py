"""What the shortcuts save, and what the confinement costs."""

import os
from pathlib import Path
from unittest import mock

import product
import sets
import tables
import targets
from parts import fixed_costs


def triage_with(variable: str, folder: Path, *options: str) -> tuple[float, set[frozenset[str]]]:
    """The processor time of a triage, and its groups."""
    inputs, command = sets.inputs(folder), targets.build(folder, "asan")
    started = fixed_costs.processor_time()
    with mock.patch.dict(os.environ, {variable: "1"}):
        groups = product.triage(inputs, command, "-j", 1, *options).groups
    return fixed_costs.processor_time() - started, {
        frozenset(name for name in groups if groups[name] == group) for group in groups.values()}


def shortcuts(folders: list[Path]) -> None:
    """Processor time of a triage with fewer shortcuts, and with and without confinement"""
    tables.header("set", "default, s", "forks / default", "fresh processes / default",
                  "confined / unconfined, with forks", "same groups")
    for folder in folders:
        (default, groups), (forks, forked), (fresh, afresh), (lifted, unconfined) = (
            triage_with("IGOR_UNUSED", folder), triage_with("IGOR_ALWAYS_FORK", folder),
            triage_with("IGOR_ALWAYS_FRESH", folder),
            triage_with("IGOR_ALWAYS_FORK", folder, "--unconfined"))
        tables.row(folder.name, default, forks / default, fresh / default, f"{forks / lifted:.2f}",
                   "yes" if groups == forked == afresh == unconfined else "no")
