"""The stages as commands of their own: reduce, trace, cluster and score."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import igor, partition, write_causes, write_files


@pytest.fixture
def few(example):
    """Three inputs of each bug, in in/."""
    labels = {}
    os.mkdir("in")
    for name, bug in example.labels.items():
        if list(labels.values()).count(bug) < 3:
            labels[name] = bug
            shutil.copy(example.crashes / name, "in")
    return labels


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def crashes(target, path):
    options = {"ASAN_OPTIONS": "symbolize=0:detect_leaks=0:exitcode=77"}
    return subprocess.run([target, path], capture_output=True, env=options).returncode == 77


def test_reduced_inputs_are_smaller_and_keep_their_bugs(example, patched, few):
    before = contents("in")
    total = igor("reduce", "-o", "small", "in", "--", example.target, "@@").stdout.splitlines()[-1]
    numbers = [int(number) for number in re.findall(r"\d+", total)]
    assert numbers[1] < numbers[0] / 2 and numbers[3] < numbers[2] and numbers[5] < numbers[4]
    assert contents("in") == before and contents("small").keys() == few.keys()
    for bug in set(few.values()):
        fixed = patched(bug)
        for name in (name for name in few if few[name] == bug):
            assert crashes(example.target, f"small/{name}") and not crashes(fixed, f"small/{name}")


def test_a_reduction_depends_on_the_seed_alone(example, few):
    for jobs in (1, 2):
        igor("reduce", "--effort", 60, "-j", jobs, "-o", jobs, "in", "--", example.target, "@@")
    assert contents("1") == contents("2")


def test_other_crashes_are_side_findings_and_never_results(causes):
    """Zeroing or deleting the first byte of any of these gives another bug."""
    labels = write_causes("in", [4, 7, 13], [1], [2])
    igor("reduce", "-o", "small", "--side", "side", "in", "--", causes)
    assert {name: content[0] for name, content in contents("small").items()} == labels
    assert contents("side")


def test_reduce_does_not_write_over_its_inputs(causes):
    write_causes("in", [4], [1], [2])
    before = contents("in")
    igor("reduce", "-o", "in", "in", "--", causes, status=2)
    assert contents("in") == before


def test_traces_cluster_as_the_published_scripts_do(causes):
    labels = write_causes("in", [2, 15], range(4), [0])
    igor("trace", "-o", "traces", "in", "--", causes)
    assert all(re.fullmatch(rb"(0x[0-9a-f]+\n)+", text) for text in contents("traces").values())
    done = igor("cluster", "-i", "traces", "-o", "out", "--benchmark", r"(\d+)-\d-0",
                "--cluster_limit", 2, "--format", "tsv")
    rows = [line.split("\t") for line in done.stdout.splitlines()[1:]]
    assert partition({Path(row[0]).name: row[1] for row in rows}) == partition(labels)
    [published] = Path("out").glob("report_*")
    assert json.loads(published.read_text()).keys() == {"Result", "Outlier", "Score"}


def test_a_bad_trace_line_is_named():
    write_files("traces", {"good": "0x10\r\n\r\n0X2A\r\n", "bad": "0x10\n0x20\nwhat\n"})
    assert re.search(r"traces/bad\D+3", igor("cluster", "traces", status=1).stderr)


def test_scores_read_a_spreadsheets_file():
    write_files(".", {"labels.csv": "\ufeffinput,label\r\na,x\r\nb,x\r\nc,y\r\n",
                      "groups.tsv": "a\t1\nb\t1\nc\t1\n"})
    scores = json.loads(igor("score", "labels.csv", "groups.tsv", "--format", "json").stdout)
    assert scores["hidden"] == 1 and scores["bug-F"] == pytest.approx(65)
