"""Folders of each earlier store version. tests/data/released/README.md says what they hold."""

import itertools
import json
import os
import shlex
import shutil
import signal
import sqlite3
import subprocess
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from harness import IGOR, QUICK, ROOT, by_name, igor, report, start_igor, triage, write_cases
from life import install_build

GATE = (*QUICK, "--fail-on-new", "findings", "--", "./life", "@@")
NOBODY = 65534


class Release:
    def __init__(self, name):
        self.data = ROOT / "tests" / "data" / name
        self.json = (self.data / "report.json").read_text()
        self.ids = by_name(json.loads(self.json), "group")

    def unpack(self, folder="."):
        shutil.rmtree(Path(folder, "igor-out"), ignore_errors=True)
        with tarfile.open(self.data / "folder.tar.xz") as archive:
            archive.extractall(folder)


@pytest.fixture(params=["released", "released-2"])
def old(request, in_own_folder):
    release = Release(request.param)
    release.unpack()
    return release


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


def assert_as_released(old, folder="igor-out"):
    result = report(folder)
    assert_holds(result, json.loads(old.json.replace('"igor-out/', f'"{folder}/')))
    assert igor("report", folder, "--format", "tsv").stdout == (
        old.data / "report.tsv").read_text()
    assert all(Path(group["reproducer"]["path"]).is_file() for group in result["groups"])


def assert_decisions_hold(old, result, more_ids=None):
    assert by_name(result, "group") == old.ids | (more_ids or {})
    assert [group["id"] for group in result["groups"] if group["ignored"]] == [old.ids["d1"]]


def test_the_report_is_the_same(old):
    assert old.ids["b1"] == old.ids["c1"] and old.ids["a1"] == old.ids["a2"] != old.ids["a3"]
    assert_as_released(old)
    assert {group["state"] for group in report()["groups"]} == {"open"}
    for each in ("text", "markdown", "html", "sarif"):
        text = igor("report", "--format", each).stdout
        assert all(group in text for group in old.ids.values() if group)
    assert "read_name" in igor("show", old.ids["a3"]).stdout


def test_it_opens_when_moved_and_without_the_fuzzers_files(old):
    lose_findings()
    os.rename("igor-out", "moved")
    assert_as_released(old, "moved")
    igor("group", "-o", "moved", "ignore", old.ids["d1"])  # a write, which decides nothing new
    assert_as_released(old, "moved")


def test_it_opens_when_read_only(old):
    # Root may write anywhere, and no other user may enter pytest's folders.
    with tempfile.TemporaryDirectory() as folder:
        old.unpack(folder)
        program = shutil.copy(IGOR, folder)
        subprocess.run(["chmod", "-R", "a=rX", folder], check=True)
        printed = subprocess.check_output([program, "report", "--format", "json"], cwd=folder,
                                          user=None if os.geteuid() else NOBODY)
    assert_holds(json.loads(printed), json.loads(old.json))


@pytest.mark.parametrize("has_findings", [True, False])
def test_a_triage_keeps_ids_and_decisions(old, build, has_findings):
    install_build(build, "abcd")
    if not has_findings:
        lose_findings()
    result = triage(*GATE)
    assert_decisions_hold(old, result)
    assert {group["state"] for group in result["groups"]} == {"open"}
    write_cases("findings/crashes", "c2", "d2")
    assert_decisions_hold(old, triage(*GATE), {"c2": old.ids["b1"], "d2": old.ids["d1"]})


def test_a_bug_that_went_under_the_release_trips_the_gate_on_its_return(old, build):
    install_build(build, "abcde")
    gone = Path("gone.txt").read_text().strip()
    result = triage(*GATE, status=3)
    assert_decisions_hold(old, result, {"e1": gone})
    assert [group["id"] for group in result["groups"] if group["state"] == "regressed"] == [gone]


def test_verify_reads_it_and_changes_nothing(old, build):
    lose_findings()
    install_build(build, "d")
    igor("verify", "--", "./life", "@@")
    install_build(build, "cd")
    igor("verify", "--", "./life", "@@", status=3)
    assert_as_released(old)


def test_commands_follow_the_folder_and_a_fixed_bug_has_its_files(old):
    os.rename("igor-out", "new place")
    igor("group", "-o", "new place", "ignore", old.ids["d1"])
    result = report("new place")
    assert [bug["id"] for bug in result["fixed"]] == [Path("gone.txt").read_text().strip()]
    assert Path(result["fixed"][0]["reproducer"]["original"]).read_text() == "e1"
    reproducer = next(group["reproducer"] for group in result["groups"]
                      if group["id"] == old.ids["d1"])
    assert shlex.split(reproducer["command"])[-1] == os.path.abspath(reproducer["path"])


def test_a_migration_drops_the_copy_of_a_bystander(old):
    secret = b"password=made-up"
    Path("deploy.conf").write_bytes(secret)
    with closing(sqlite3.connect("igor-out/igor.db")) as store, store:
        store.execute("INSERT INTO content VALUES (1, ?)", [secret])
        store.execute("INSERT INTO file VALUES (?, 'deploy.conf', 1, NULL, NULL)",
                      [os.path.abspath("deploy.conf")])
        store.execute("INSERT INTO verdict (hash, outcome) VALUES (1, 5)")
    igor("group", "ignore", old.ids["d1"])
    assert secret not in Path("igor-out/igor.db").read_bytes()
    assert by_name(report(), "group") == old.ids | {"deploy.conf": None}


def kills(old, build, *words, stride):
    """Runs the command on fresh copies, killed ever later, until it gets through."""
    library = build("gcc -shared -fPIC life/last_write.c")
    # A sanitized igor would insist that its runtime is loaded first.
    options = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    for moment in itertools.count(1, stride):
        old.unpack()
        lose_findings()
        status = start_igor(*words, env=os.environ | {
            "LD_PRELOAD": str(library), "LAST_WRITE": str(moment), "ASAN_OPTIONS": options}).wait()
        if status != -signal.SIGKILL:
            assert status == 0 and moment > 1
            return
        yield


def test_a_killed_migration_loses_nothing(old, build):
    for _ in kills(old, build, "group", "ignore", old.ids["a3"], stride=1):
        assert by_name(report(), "group") == old.ids
        igor("group", "ignore", "--undo", old.ids["a3"])
        assert_as_released(old)


def test_a_killed_first_triage_loses_nothing(old, build):
    install_build(build, "abcd")
    for _ in kills(old, build, "triage", *GATE, stride=17):
        assert_decisions_hold(old, report())
        assert_decisions_hold(old, triage(*GATE))
