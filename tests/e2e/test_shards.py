"""A triage in parts, by hand and on Slurm. `.ci/slurm COMMAND` gives the latter a cluster."""

import os
import subprocess
from pathlib import Path

import pytest
from harness import QUICK, by_name, igor, partition, report, start_igor, triage, wait_until

needs_slurm = pytest.mark.skipif("IGOR_TEST_SLURM" not in os.environ, reason="no Slurm is running")


def run_shard(example, shard, *options):
    igor("triage", *options, "--shard", shard, "-o", "parts", example.findings, "--",
         example.target, "@@")


def test_merged_shards_group_as_one_machine_does(example):
    for shard in ("1/3", "2/3"):
        run_shard(example, shard, *QUICK)
    merge = ("merge", *QUICK, "parts", "--", example.target, "@@")
    assert "3/3 is missing" in igor(*merge, status=1).stderr
    run_shard(example, "3/3", *QUICK)
    assert "replay" not in igor(*merge).stderr
    assert by_name(report(), "group") == by_name(example.result, "group")


def test_shards_of_the_published_method_merge(example):
    options = ("--method", "igor", "--effort", 10)
    for shard in ("0/2", "1/2"):
        run_shard(example, shard, *options)
    igor("merge", *options, "parts", "--", example.target, "@@")
    groups = by_name(report(), "group")
    assert groups.keys() == example.labels.keys() and all(groups.values())


def test_without_slurm_the_other_way_is_named(example):
    done = igor("triage", "--slurm", 2, example.findings, "--", example.target, status=1,
                env={"PATH": "/absent"})
    assert "--shard" in done.stderr


@needs_slurm
def test_slurm_runs_the_shards(example):
    result = triage(*QUICK, "--slurm", 3, example.findings, "--", example.target, "@@")
    assert by_name(result, "group") == by_name(example.result, "group")


@needs_slurm
def test_a_shard_that_dies_is_run_again(example):
    with start_igor("triage", "--slurm", 2, example.findings, "--", example.target, "@@",
                    stderr=subprocess.PIPE, text=True) as process:
        wait_until(Path("igor-out/parts/shard-1-of-2.db").exists)
        job = subprocess.check_output(["squeue", "--noheader", "--format=%F"], text=True).split()[0]
        subprocess.run(["scancel", f"{job}_1"], check=True)
        assert "shards 1 again" in process.stderr.read()
    assert process.returncode == 0
    assert partition(by_name(report(), "group")) == partition(example.labels)
