"""Runs igor as a user would, in the current folder."""

import json
import os
import shutil
import subprocess
import time
from collections import defaultdict
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
IGOR = os.path.abspath(os.environ.get("IGOR", ROOT / "build" / "igor"))
ASAN = "-O1 -g -w -fno-omit-frame-pointer -fsanitize=address"
QUICK = ("--effort", 40)
needs_clang_19 = pytest.mark.skipif(not shutil.which("clang-19"), reason="no clang-19 is installed")


def igor(*words, status=0, **options):
    done = subprocess.run([IGOR, *map(str, words)], capture_output=True, text=True,
                          errors="surrogateescape", timeout=200, **options)
    assert done.returncode == status, done.stderr
    return done


def start_igor(*words, **options):
    return subprocess.Popen([IGOR, *map(str, words)], stdout=subprocess.DEVNULL, **options)


def report(folder="igor-out"):
    return json.loads(igor("report", folder, "--format", "json").stdout)


def triage(*words, folder="igor-out", **options):
    igor("triage", "-o", folder, *words, **options)
    return report(folder)


def by_name(result, member):
    return {Path(item["path"]).name: item.get(member) for item in result["inputs"]}


def partition(labels):
    """The sets of names that share a label."""
    members = defaultdict(set)
    for name, label in labels.items():
        members[label].add(name)
    return {frozenset(names) for names in members.values()}


def write_files(folder, contents):
    for name, content in contents.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def write_cases(folder, *names):
    """Inputs for the programs in targets/runner, which take a case's name."""
    return write_files(folder, {name: name for name in names})


def write_causes(folder, bugs, variants=range(4), numbers=(0, 1, 2)):
    """Inputs for targets/grouping/causes.c. Returns each one's bug."""
    inputs = {f"{bug}-{variant}-{number}": bytes([bug, variant, number])
              for bug in bugs for variant in variants for number in numbers}
    write_files(folder, inputs)
    return {name: content[0] for name, content in inputs.items()}


def group_of(example, bug):
    name = next(name for name, label in example.labels.items() if label == bug)
    wanted = by_name(example.result, "group")[name]
    return next(group for group in example.result["groups"] if group["id"] == wanted)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
