"""Once a bug's inputs pass, verify still asks what a reviewer would."""

import json
import shlex
import sqlite3
import subprocess
from pathlib import Path

import pytest
from harness import igor, report, triage, write_cases, write_files
from life import install_build, snapshot

GCC = "gcc -g -w -fsanitize=address"
CLANG = "clang -O1 -g -w -fno-omit-frame-pointer -fsanitize=address"
LIBFUZZER = "clang -g -w -DLIBFUZZER -fsanitize=address,fuzzer"
SPELLINGS = {"binary": lambda number: b"b" + number.to_bytes(2, "big"),
             "text": lambda number: b"t%d ;" % number,
             "length": lambda number: b"w" + b"a" * number + b" ;"}


class Project:
    """targets/life/patches.c, triaged without a patch."""

    def __init__(self, build, compiler=GCC, spelling="binary", passing=range(8), crash=b"",
                 old_leak=-1, other=None):
        self.build = lambda patch, compiler=compiler: build(
            f"{compiler} -DPATCH={patch} -DOLD_LEAK={old_leak} life/patches.c")
        spell = SPELLINGS[spelling]
        write_files("in", {"crash": spell(1003) + crash})
        write_files("ok", {str(number): spell(number) for number in passing} |
                    {"0": other or spell(0)})
        triage("--effort", 40, *(("--passing", "ok") if passing else ()), "in", "--",
               self.build("NONE"), "@@")

    def verify(self, objection, *patch):
        status = 3 if objection else 0
        result = json.loads(igor("verify", "--format", "json", "--", self.build(*patch), "@@",
                                 status=status).stdout)
        [group] = result["groups"]
        assert group["objection"] == objection, group["reason"]
        assert result["accepted"] == group["accepted"] == (not objection)
        return group


@pytest.fixture(autouse=True)
def own_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))


@pytest.mark.parametrize("compiler", [GCC, CLANG, LIBFUZZER])
def test_a_silent_target_must_still_reach_what_it_did(build, compiler):
    project = Project(build, compiler)
    assert "8 passing inputs" in project.verify(None, "SOUND")["tried"]
    for patch in "REFUSING", "CUT_SHORT":
        assert "ok/" in project.verify("rejects-valid", patch)["reason"]


def test_a_patch_may_refuse_some_inputs_or_be_built_otherwise(build):
    project = Project(build)
    assert "8 had run the failing line" in project.verify(None, "STRICT")["tried"]
    project.verify(None, "SOUND", CLANG)


def test_code_that_one_input_ran_must_stay_within_reach(build):
    project = Project(build, other=b"c\0\4")
    reason = project.verify("rejects-valid", "ONE_FORMAT")["reason"]
    assert "ok/0" in reason and "read_comment" in reason
    project.verify(None, "WARY")


def test_a_passing_input_must_not_crash(build):
    assert "ok/3 passed before" in Project(build).verify("fails-otherwise", "ABORTING")["reason"]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_an_input_that_gets_round_a_patch_is_saved(build, spelling):
    project = Project(build, spelling=spelling)
    before = snapshot()
    project.verify(None, "SOUND")
    for patch in "ONE_OFF", "ONE_VALUE":
        group = project.verify("too-narrow", patch)
        assert group["saved"] in group["reason"]
        shown = subprocess.run([project.build(patch), group["saved"]], capture_output=True).stderr
        assert b"AddressSanitizer" in shown and b"in look_up" in shown
    assert snapshot() == before


@pytest.mark.parametrize("passing", [range(8), ()])
def test_a_way_out_must_clean_up(build, passing):
    assert "look_up" in Project(build, passing=passing).verify("leaks", "UNCLEAN")["reason"]


def test_a_passing_input_must_not_begin_to_leak(build):
    assert "had no leak before" in Project(build).verify("leaks", "UNFREED")["reason"]


@pytest.mark.parametrize("spelling, crash", [("text", b""), ("binary", b";")])
def test_an_old_leak_is_not_the_patchs_and_hides_no_new_one(build, spelling, crash):
    """The passing inputs have the leak too, or only the crash hid it."""
    project = Project(build, spelling=spelling, crash=crash, old_leak=ord(";"))
    assert "not by the patch" in project.verify(None, "SOUND")["tried"]
    assert "look_up" in project.verify("leaks", "UNCLEAN")["reason"]


def test_a_folder_without_a_baseline_says_what_was_not_tried(build):
    project = Project(build)
    with sqlite3.connect("igor-out/igor.db") as store:
        store.execute("DELETE FROM setting WHERE name = 'baseline'")
    assert "not passing inputs" in project.verify(None, "SOUND")["tried"]
    project.verify("too-narrow", "ONE_OFF")


def test_nothing_more_is_tried_in_a_bisection_or_while_inputs_crash(build):
    project = Project(build)
    igor("verify", "--bisect", "--", project.build("ONE_OFF"), "@@")
    group = project.verify("crashes", "NONE")
    assert "in/crash" in group["reason"] and "nothing else" in group["tried"]


def test_the_offered_commands_record_what_a_patch_showed(build):
    def follow_offer(bugs):
        install_build(build, bugs)
        said = igor("verify", "--", "./life", "@@", status=3).stdout
        igor(*shlex.split(said[said.index("igor group -o"):].splitlines()[0])[1:])
        return sorted(sorted(Path(path).name for path in group["inputs"])
                      for group in report()["groups"])

    install_build(build, "abc")
    triage("--effort", 10, write_cases("in", "a1", "b1", "c1"), "--", "./life", "@@")
    assert follow_offer("c") == [["a1", "b1"], ["c1"]]
    assert follow_offer("bc") == [["a1"], ["b1"], ["c1"]]
