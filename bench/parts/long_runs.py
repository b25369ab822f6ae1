"""What a triage costs where runs are long or inputs large, and how it keeps to its limits."""

import random
import time
from pathlib import Path

import peers
import product
import sets
import tables
import targets
from collector import findings, scripts

TIMEOUT = 3  # seconds; igor's default
LARGEST_INPUT = 256 << 20


def build_small(name: str) -> list[str]:
    out = product.new_folder() / name
    targets.run(f"clang {targets.ASAN} -std=gnu99 {targets.HERE}/programs/{name}.c -o {out}")
    return [str(out), "@@"]


def warmed_build(folder: Path) -> list[str]:
    """A set's command, once igor's cache knows it, so that no triage of two pays for that."""
    command = targets.build(folder, "asan")
    product.triage(product.subset(folder, [min(sets.labels(folder))]), command, "--effort", 0)
    return command


def time_plain_runs(command: list[str], inputs: Path) -> float:
    """The least of three rounds, since one is too short to time well."""
    def once() -> float:
        started = time.monotonic()
        for path in inputs.iterdir():
            peers.report(command, path)
        return time.monotonic() - started

    return min(once() for _ in range(3))


def depth(folders: list[Path]) -> None:
    """One crash of each bug of `collector`, and the same 10 times as deep, on one worker"""
    tables.header("depth", "inputs", "plain runs, s", "triage, s", "triage / plain", "bug-F",
                  "igor's peak MB")
    command = warmed_build(findings.FOLDER)
    for factor in (1, 10):
        inputs = product.new_folder()
        labels = findings.write_crashes(inputs, len(scripts.TRIGGERS), factor)
        plain, done = time_plain_runs(command, inputs), product.triage(inputs, command, "-j", 1)
        tables.row(factor, len(labels), f"{plain:.2f}", done.run.seconds, done.run.seconds / plain,
                   done.score(labels)["bug-F"], round(done.run.own_megabytes))


def time_hangs(title: str, inputs: Path, command: list[str], labels: dict[str, str]) -> None:
    done = product.triage(inputs, command, "-j", 1, "--timeout", f"{TIMEOUT}s")
    tables.row(title, len(labels), len(set(labels.values())), done.run.seconds,
               f"{done.run.seconds / (len(labels) * TIMEOUT):.2f}", done.score(labels)["bug-F"])


def hangs(folders: list[Path]) -> None:
    """Two hangs in each loop, of a small program and of each set, on one worker"""
    tables.header("target", "inputs", "loops", "triage, s", "triage / (inputs × timeout)", "bug-F")
    inputs, labels = product.new_folder(), {}
    for text in ("sa0", "sa3xb0y", "fc0", "fa2b4xyd0"):
        (inputs / text).write_text(text)
        labels[text] = text[0]
    time_hangs("a small program", inputs, build_small("spinner"), labels)
    for folder in folders:
        labels = sets.first_of_each_bug(folder, 2)
        time_hangs(folder.name, product.subset(folder, labels), targets.build(folder, "asan"),
                   labels)


def workers(folders: list[Path]) -> None:
    """A triage with two workers, and with one. It needs two idle processors"""
    tables.header("set", "one, s", "two, s", "two / one", "bug-F, one", "bug-F, two")
    for folder in folders:
        command = warmed_build(folder)
        one, two = (product.triage(sets.inputs(folder), command, "-j", jobs) for jobs in (1, 2))
        tables.row(folder.name, one.run.seconds, two.run.seconds,
                   f"{two.run.seconds / one.run.seconds:.2f}",
                   *(done.score(sets.labels(folder))["bug-F"] for done in (one, two)))


def memory(folders: list[Path]) -> None:
    """Peak memory for one crashing input of 256 MiB, which the target reads whole"""
    tables.header("input, MB", "groups", "triage, s", "target's peak MB", "igor's peak MB",
                  "igor / input")
    path, command = product.new_folder() / "large", build_small("whole_file")
    chance = random.Random(0)
    with path.open("wb") as file:
        for _ in range(LARGEST_INPUT >> 20):
            file.write(chance.randbytes((1 << 20) - 1) + b"\x08")
    done, size = product.triage(path, command, "-j", 1), LARGEST_INPUT / 1e6
    tables.row(round(size), len(set(done.groups.values())), done.run.seconds,
               round(product.target_megabytes(command, [path])), round(done.run.own_megabytes),
               f"{done.run.own_megabytes / size:.2f}")
    path.unlink()


def budget(folders: list[Path]) -> None:
    """How long a triage on one worker takes under `--budget`, and how far it gets"""
    tables.header("set", "budget, s", "triage, s", "triage / budget", "inputs", "grouped")
    for folder in folders:
        for seconds in (5, 15):
            done = product.triage_set(folder, "asan", "-j", 1, "--budget", f"{seconds}s")
            tables.row(folder.name, seconds, done.run.seconds, f"{done.run.seconds / seconds:.2f}",
                       len(sets.labels(folder)), len(done.groups))
