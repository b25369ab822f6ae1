"""What restoring a process in place, and skipping its start-up, save against a fork of main()."""

import os
from pathlib import Path
from unittest import mock

import product
import sets
import tables
import targets
from parts import fixed_costs


def reduce_by(variable: str, inputs: Path, command: list[str]) -> tuple[float, dict[str, bytes]]:
    """Milliseconds of processor time a run, and the reduced inputs."""
    out, started = product.new_folder(), fixed_costs.processor_time()
    with mock.patch.dict(os.environ, {variable: "1"}):
        done = product.run(product.IGOR, "reduce", "-j", 1, "-o", out, inputs, "--", *command)
    seconds = fixed_costs.processor_time() - started
    return 1000 * seconds / done.runs, {path.name: path.read_bytes() for path in out.iterdir()}


def restoring(folders: list[Path]) -> None:
    """Processor time a run of `igor reduce`, from the first input of each bug"""
    tables.header("set", "`IGOR_ALWAYS_FORK=1`, ms", "default, ms", "ratio", "same result")
    for folder in folders:
        inputs = product.subset(folder, sets.first_of_each_bug(folder, 1))
        command = targets.build(folder, "asan")
        forked, expected = reduce_by("IGOR_ALWAYS_FORK", inputs, command)
        # A variable of the same length keeps the target's stack where it was.
        restored, reduced = reduce_by("IGOR_SAME_LENGTH", inputs, command)
        same = sum(reduced.get(name) == content for name, content in expected.items())
        tables.row(folder.name, f"{forked:.2f}", f"{restored:.2f}", forked / restored,
                   f"{same} of {len(expected)}")
