"""A bug is new, then open, then fixed, and may come back."""

import json
import os
import shutil
from pathlib import Path

import pytest
from harness import by_name, igor, report, triage, write_cases
from life import BREAKAGES, by_bug, install, install_broken, install_build, reproduces, snapshot

GATE = ("--effort", 10, "--fail-on-new", "in", "--", "./life", "@@")


@pytest.fixture
def night(build):
    def run(bugs, status=0, **options):
        install_build(build, bugs)
        return triage(*GATE, status=status, **options)
    return run


@pytest.fixture
def ids(night):
    """After a first night, with bugs a and b."""
    write_cases("in", "a1", "a2", "b1", "p1")
    return by_bug(night("ab", 3)["groups"], "id")


def states(result):
    return by_bug(result["groups"] + result["fixed"], "state")


def printed(format):
    return igor("report", "--format", format).stdout


def show(name, *options):
    return json.loads(igor("show", name, "--format", "json", *options).stdout)


def test_a_whole_life(night, ids):
    assert states(report()) == {"a": "new", "b": "new"}
    assert states(night("ab")) == {"a": "open", "b": "open"}
    for _ in range(2):
        for _ in range(2):
            assert states(night("b")) == {"a": "fixed", "b": "open"}
        result = night("ab", 3)
        assert states(result) == {"a": "regressed", "b": "open"} and result["regressed"] == 1
        assert by_bug(result["groups"], "id") == ids
        assert by_bug(result["groups"], "new") == {"a": True, "b": False}
        assert all("regressed" in printed(each) for each in ("text", "markdown"))
        assert states(night("ab")) == {"a": "open", "b": "open"}


def test_a_fixed_bug_keeps_its_id_reproducer_and_page(night, ids):
    before = show(ids["a"])
    reproducer = Path(before["reproducer"]["path"]).read_bytes()
    night("b")
    result = night("b")
    [fixed] = result["fixed"]
    assert result["version"] == 1 and by_bug(result["groups"], "id") == {"b": ids["b"]}
    assert (fixed["id"], fixed["stack"], fixed["inputs"]) == (ids["a"], before["stack"], [])
    assert Path(fixed["reproducer"]["path"]).read_bytes() == reproducer
    assert show(ids["a"]) == fixed | {"version": 1}
    for each in ("text", "markdown"):
        assert any(ids["a"] in line and "fixed" in line for line in printed(each).splitlines())
    assert ids["a"] in Path("igor-out/report.html").read_text()
    assert "in/a1\t\tpassed" in printed("tsv").splitlines()
    results = json.loads(printed("sarif"))["runs"][0]["results"]
    assert [each["partialFingerprints"]["igorGroup/v1"] for each in results] == [ids["b"]]


def test_the_last_bug_may_be_fixed_too(night, ids):
    assert states(night("")) == {"a": "fixed", "b": "fixed"}
    assert states(night("b", 3)) == {"a": "fixed", "b": "regressed"}


def test_a_bug_that_returns_by_another_input_is_the_same_bug(night, ids):
    night("b")
    shutil.rmtree("in")
    write_cases("in", "a7", "a8", "a9")
    result = night("ab", 3)
    assert states(result)["a"] == "regressed" and by_bug(result["groups"], "id") == ids


@pytest.mark.parametrize("is_triaged_between", [False, True])
@pytest.mark.parametrize("is_ignored", [False, True])
def test_a_second_bug_in_a_fixed_ones_place_is_new(build, is_triaged_between, is_ignored):
    write_cases("in", "9 2")
    install(build("gcc -g life/second.c"))
    [first] = triage(*GATE, status=3)["groups"]
    if is_ignored:
        igor("group", "ignore", first["id"])
    install(build("gcc -g -DFIXED life/second.c"))
    igor("verify", "--bisect", "--", "./life", "@@")
    if is_triaged_between:
        triage(*GATE)
    write_cases("in", "1 2147483648")
    result = triage(*GATE, status=3)
    [second] = result["groups"]
    assert second["stack"] == first["stack"] and second["id"] != first["id"]
    assert second["state"] == "new" and not second["ignored"]
    assert [bug["id"] for bug in result["fixed"]] == [first["id"]]


@pytest.mark.parametrize("more_inputs", [[], ["x1", "x2", "x3"]])
def test_an_ignore_stays_with_its_bug_when_another_takes_the_inputs(night, ids, more_inputs):
    igor("group", "ignore", ids["a"])
    write_cases("in", *more_inputs)
    result = night("abx", 3)
    assert by_bug(result["groups"], "ignored") == {"b": False, "x": False}
    assert by_bug(result["groups"], "id")["x"] != ids["a"] and states(result)["x"] == "new"
    result = night("ab")
    assert by_bug(result["groups"], "id") == ids
    assert by_bug(result["groups"], "ignored") == {"a": True, "b": False}


def test_a_retired_id_leads_to_the_joined_group(night, ids):
    igor("group", "merge", ids["a"], ids["b"])
    for result in (report(), night("ab")):
        assert [(group["id"], group["aliases"]) for group in result["groups"]] == [
            (ids["a"], [ids["b"]])]
        assert result["fixed"] == []
        assert show(ids["b"][:5])["id"] == ids["a"]


def test_verify_changes_nothing(build, night, ids):
    before = snapshot()
    install_build(build, "")
    assert "fixed" in igor("verify", "--", "./life", "@@").stdout
    assert snapshot() == before
    assert states(night("ab")) == {"a": "open", "b": "open"}
    night("b")
    before = snapshot()
    install_build(build, "ab")
    igor("verify", "--", "./life", "@@", status=3)
    assert snapshot() == before
    night("ab", 3)


@pytest.mark.parametrize("breakage", BREAKAGES)
def test_a_broken_build_fixes_nothing(build, night, ids, breakage):
    before = snapshot()
    words = install_broken(build, breakage)
    assert words in igor("triage", *GATE, status=1).stderr
    assert snapshot() == before
    assert states(night("ab")) == {"a": "open", "b": "open"}


def test_a_moved_folder_lives_on(build, night, ids):
    night("b")
    os.rename("igor-out", "moved")
    shutil.rmtree("in")
    install_build(build, "ab")
    result = report("moved")
    assert states(result) == {"a": "fixed", "b": "open"}
    for group in result["groups"] + result["fixed"]:
        assert Path(group["reproducer"]["path"]).is_file()
        assert reproduces(group, cwd="/")
        assert reproduces(show(group["id"], "-o", "moved"), cwd="/")
    os.mkdir("in")
    result = night("ab", 3, folder="moved")
    assert by_name(result, "group") == {"a1": ids["a"], "a2": ids["a"], "b1": ids["b"]}
    assert not Path("igor-out").exists()
