"""A folder that the released igor wrote. tests/data/released/README.md says what it holds."""

import itertools
import json
import os
import shutil
import signal
import subprocess
import tarfile
import tempfile
from pathlib import Path

import pytest
from harness import IGOR, QUICK, ROOT, by_name, igor, report, start_igor, triage, write_cases
from life import install_build

DATA = ROOT / "tests" / "data" / "released"
RELEASED = (DATA / "report.json").read_text()
IDS = by_name(json.loads(RELEASED), "group")
GATE = (*QUICK, "--fail-on-new", "findings", "--", "./life", "@@")
NOBODY = 65534


@pytest.fixture(autouse=True)
def unpacked(in_own_folder):
    unpack()


def unpack(folder="."):
    shutil.rmtree(Path(folder, "igor-out"), ignore_errors=True)
    with tarfile.open(DATA / "folder.tar.xz") as archive:
        archive.extractall(folder)


def lose_findings():
    shutil.rmtree("findings")
    os.mkdir("findings")


def assert_holds(now, then, where=""):
    """Members may have been added, and a reproducer's command corrected."""
    if isinstance(then, dict):
        assert then.keys() <= now.keys(), where
        for name in then:
            assert_holds(now[name], then[name], f"{where}/{name}")
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for index, pair in enumerate(zip(now, then)):
            assert_holds(*pair, f"{where}/{index}")
    elif not where.endswith("/reproducer/command"):
        assert now == then, where


def assert_as_released(folder="igor-out"):
    result = report(folder)
    assert_holds(result, json.loads(RELEASED.replace('"igor-out/', f'"{folder}/')))
    assert igor("report", folder, "--format", "tsv").stdout == (DATA / "report.tsv").read_text()
    assert all(Path(group["reproducer"]["path"]).is_file() for group in result["groups"])


def assert_decisions_hold(result, more_ids=None):
    assert by_name(result, "group") == IDS | (more_ids or {})
    assert [group["id"] for group in result["groups"] if group["ignored"]] == [IDS["d1"]]


def test_the_report_is_the_same():
    assert IDS["b1"] == IDS["c1"] and IDS["a1"] == IDS["a2"] != IDS["a3"]
    assert_as_released()
    assert {group["state"] for group in report()["groups"]} == {"open"}
    for each in ("text", "markdown", "html", "sarif"):
        text = igor("report", "--format", each).stdout
        assert all(group in text for group in IDS.values() if group)
    assert "read_name" in igor("show", IDS["a3"]).stdout


def test_it_opens_when_moved_and_without_the_fuzzers_files():
    lose_findings()
    os.rename("igor-out", "moved")
    assert_as_released("moved")
    igor("group", "-o", "moved", "ignore", IDS["d1"])  # a write, which decides nothing new
    assert_as_released("moved")


def test_it_opens_when_read_only():
    # Root may write anywhere, and no other user may enter pytest's folders.
    with tempfile.TemporaryDirectory() as folder:
        unpack(folder)
        program = shutil.copy(IGOR, folder)
        subprocess.run(["chmod", "-R", "a=rX", folder], check=True)
        printed = subprocess.check_output([program, "report", "--format", "json"], cwd=folder,
                                          user=None if os.geteuid() else NOBODY)
    assert_holds(json.loads(printed), json.loads(RELEASED))


@pytest.mark.parametrize("has_findings", [True, False])
def test_a_triage_keeps_ids_and_decisions(build, has_findings):
    install_build(build, "abcd")
    if not has_findings:
        lose_findings()
    result = triage(*GATE)
    assert_decisions_hold(result)
    assert {group["state"] for group in result["groups"]} == {"open"}
    write_cases("findings/crashes", "c2", "d2")
    assert_decisions_hold(triage(*GATE), {"c2": IDS["b1"], "d2": IDS["d1"]})


def test_a_bug_that_went_under_the_release_trips_the_gate_on_its_return(build):
    install_build(build, "abcde")
    gone = Path("gone.txt").read_text().strip()
    result = triage(*GATE, status=3)
    assert_decisions_hold(result, {"e1": gone})
    assert [group["id"] for group in result["groups"] if group["state"] == "regressed"] == [gone]


def test_verify_reads_it_and_changes_nothing(build):
    lose_findings()
    install_build(build, "d")
    igor("verify", "--", "./life", "@@")
    install_build(build, "cd")
    igor("verify", "--", "./life", "@@", status=3)
    assert_as_released()


def kills(build, *words, stride):
    """Runs the command on fresh copies, killed ever later, until it gets through."""
    library = build("gcc -shared -fPIC life/last_write.c")
    # A sanitized igor would insist that its runtime is loaded first.
    options = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    for moment in itertools.count(1, stride):
        unpack()
        lose_findings()
        status = start_igor(*words, env=os.environ | {
            "LD_PRELOAD": str(library), "LAST_WRITE": str(moment), "ASAN_OPTIONS": options}).wait()
        if status != -signal.SIGKILL:
            assert status == 0 and moment > 1
            return
        yield


def test_a_killed_migration_loses_nothing(build):
    for _ in kills(build, "group", "ignore", IDS["a3"], stride=1):
        assert by_name(report(), "group") == IDS
        igor("group", "ignore", "--undo", IDS["a3"])
        assert_as_released()


def test_a_killed_first_triage_loses_nothing(build):
    install_build(build, "abcd")
    for _ in kills(build, "triage", *GATE, stride=17):
        assert_decisions_hold(report())
        assert_decisions_hold(triage(*GATE))
