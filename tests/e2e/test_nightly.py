"""Triage after triage into one folder."""

import os
import re
import shutil
import sqlite3
from pathlib import Path

import pytest
from harness import QUICK, ROOT, by_name, igor, partition, report, triage, write_causes


@pytest.fixture
def night(causes):
    def run(*options, status=0):
        done = igor("triage", "--effort", 10, *options, "in", "--", causes, status=status)
        return int(re.search(r"(\d+) runs? of the target", done.stderr)[1])
    return run


def ids():
    return by_name(report(), "group")


def test_only_new_bugs_trip_the_gate(night):
    os.mkdir("in")
    night("--fail-on-new")
    write_causes("in", [3, 7])
    night("--fail-on-new", status=3)
    before = ids()
    assert night("--fail-on-new") == 0
    write_causes("in", [3], numbers=[9])
    night("--fail-on-new")
    write_causes("in", [11])
    night("--fail-on-new", status=3)
    assert before.items() <= ids().items()
    assert [group["kind"] for group in report()["groups"] if group["new"]] == [
        "heap-use-after-free"]
    shutil.rmtree("in")
    os.mkdir("in")
    night("--fail-on-new")
    assert len(report()["groups"]) == 3


def test_moved_inputs_keep_their_ids_and_cost_nothing(night):
    write_causes("in/monday", [3, 7])
    night()
    before = ids()
    os.rename("in/monday", "in/archive")
    assert night() == 0
    assert ids() == before and len(report()["inputs"]) == len(before)


def test_ids_survive_a_rebuild(example, patched):
    shutil.copytree(example.out, "igor-out")
    result = triage(*QUICK, "--fail-on-new", example.findings, "--",
                    patched("zero-rate", first_lines="\n" * 50), "@@")
    assert by_name(result, "group") == {
        name: None if example.labels[name] == "zero-rate" else group
        for name, group in by_name(example.result, "group").items()}


def test_groups_seen_apart_are_joined_as_in_a_fresh_folder(night):
    write_causes("in", [0, 1, 2])
    night("--method", "stack:full")
    apart = ids()
    night("--fail-on-new")
    groups = report()["groups"]
    assert len(groups) == 3 < len(set(apart.values()))
    leads_to = {name: group["id"] for group in groups for name in [group["id"], *group["aliases"]]}
    assert {name: leads_to[group] for name, group in apart.items()} == ids()
    assert report()["fixed"] == []


def test_a_merge_holds_for_later_inputs(night):
    write_causes("in", [3, 4, 7])
    night()
    first = ids()["3-0-0"]
    igor("group", "merge", first, ids()["4-0-0"])
    write_causes("in", [4], numbers=[9])
    night("--fail-on-new")
    assert {group for name, group in ids().items() if name[0] in "34"} == {first}
    assert len(report()["groups"]) == 2


def test_a_split_holds_for_later_inputs(night):
    write_causes("in", [7], [0, 1])
    night()
    igor("group", "split", ids()["7-0-0"])
    write_causes("in", [7], [0, 1], [3])
    night("--fail-on-new")
    assert partition(ids()) == partition({name: name[2] for name in ids()})
    assert all(group["reproducer"]["confirmed"] for group in report()["groups"])


def test_an_ignored_group_trips_no_gate(night, causes):
    write_causes("in", [3])
    night()
    igor("group", "ignore", ids()["3-0-0"])
    night()
    igor("verify", "--", causes)
    igor("group", "ignore", "--undo", ids()["3-0-0"])
    igor("verify", "--", causes, status=3)


def test_a_spent_budget_leaves_work_for_the_next_triage(night):
    labels = write_causes("in", set(range(16)) - {8}, range(12))
    night("--budget", "1ms")
    assert report()["state"] == "partial" and ids().keys() == labels.keys()
    night()
    assert report()["state"] == "final" and partition(ids()) == partition(labels)


def test_a_store_of_version_1_opens_whole(night):
    """The dump holds a triage of bugs 3, 4 and 7, with the first two merged and 7 ignored."""
    os.mkdir("igor-out")
    with sqlite3.connect("igor-out/igor.db") as store:
        store.executescript((ROOT / "tests" / "data" / "store-1.sql").read_text())
    store.close()
    before = ids()
    assert partition(before) == partition({name: name[0] == "7" for name in before})
    for each in ("text", "tsv", "markdown", "html", "sarif"):
        assert before["7-0-0"] in igor("report", "--format", each).stdout
    write_causes("in", [4], [0], [9])
    night("--fail-on-new")
    assert ids() == before | {"4-0-9": before["3-0-0"]}
    assert [group["id"] for group in report()["groups"] if group["ignored"]] == [before["7-0-0"]]
    assert Path("igor-out/groups", before["7-0-0"], "reproducer").exists()
