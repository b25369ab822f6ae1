"""What keeps --fail-on-new from being green, and what the output folder may hold meanwhile."""

import os
import shutil
from pathlib import Path

import pytest
from harness import by_name, igor, report, triage, write_cases, write_files
from life import by_bug, install, install_build

GATE = ("--effort", 0, "--fail-on-new", "in", "--", "./life", "@@")
SECRET = "password=made-up"


def holds_secret(folder="igor-out"):
    return any(SECRET.encode() in path.read_bytes()
               for path in Path(folder).rglob("*") if path.is_file())


def lose_inputs():
    shutil.rmtree("in")
    os.mkdir("in")


@pytest.fixture
def project(build):
    install_build(build, "ab")
    write_files("in", {"crash-1a": "a", "by-hand": "b", "deploy.conf": SECRET,
                       "crash-handler.c": SECRET + "\n"})


@pytest.mark.parametrize("words, status", [
    (GATE, 3), (("--budget", "1ms", *GATE), 1), (("--shard", "1/1", *GATE), 0),
    (("in", "--", "./typo", "@@"), 1), (("in", "--", "/bin/true", "@@"), 1)])
def test_a_bystander_is_never_copied(project, words, status):
    igor("triage", *words, status=status)
    assert Path("igor-out").is_dir() and not holds_secret()


def test_findings_outlive_their_files_and_bystanders_do_not(project):
    igor("triage", "--shard", "1/1", "-o", "parts", *GATE)
    igor("merge", "--effort", 0, "parts", "--", "./life", "@@")
    assert by_name(report(), "outcome")["deploy.conf"] == "passed" and not holds_secret()
    lose_inputs()
    assert by_name(triage(*GATE), "outcome") == {"crash-1a": "crash", "by-hand": "crash"}


def test_a_file_that_passed_is_read_again_for_a_new_build(build, project):
    write_cases("other", "c1")
    triage("other", *GATE, status=3)
    install_build(build, "c")
    igor("verify", "--", "./life", "@@", status=3)
    assert by_name(triage(*GATE, status=3), "outcome")["c1"] == "crash"


@pytest.mark.parametrize("slip", [
    ("in", "--", "./typo", "@@"), ("in", "--", "./life"), ("typo", "in", "--", "./life", "@@"),
    ("--build", "asan=./typo", "in", "--", "./life", "@@")])
@pytest.mark.parametrize("name", ["crashes/a", "crash-1a", "SIGSEGV.PC.55.STACK.1b.fuzz"])
def test_a_failed_triage_keeps_what_the_fuzzer_saved(build, slip, name):
    install_build(build, "a")
    write_files("in", {name: "a"})
    igor("triage", *slip, status=1)
    lose_inputs()
    assert by_bug(triage(*GATE, status=3)["groups"], "state") == {"a": "new"}


def test_a_file_that_was_replaced_unjudged_fails_the_gate_once(project):
    triage(*GATE, status=3)
    write_files("in", {"new": "a2"})
    igor("triage", "in", "--", "./typo", "@@", status=1)
    write_files("in", {"new": "p", "deploy.conf": "other"})
    assert triage(*GATE, status=1)["unseen"] == 1
    assert len(triage(*GATE)["inputs"]) == 5


def test_a_file_that_went_unjudged_fails_the_gate_once(project):
    igor("triage", "in", "--", "./typo", "@@", status=1)
    lose_inputs()
    igor("triage", *GATE, status=3)
    assert report()["unseen"] == 3 and "removed" in by_name(report(), "problem")["by-hand"]
    assert list(by_name(triage(*GATE), "outcome")) == ["crash-1a"]


@pytest.mark.parametrize("name, options", [
    ("in/corpus/b", ()), ("in/default/queue/id:000001", ()), ("in/6f.00000001.honggfuzz.cov", ()),
    ("good/b", ("--passing", "good"))])
@pytest.mark.parametrize("is_gone", [False, True])
def test_a_crash_in_the_corpus_is_a_finding(build, name, options, is_gone):
    write_files(".", {"in/crash-1a": "a", "in/corpus/p": "p", name: "b"})
    install_build(build, "a")
    assert list(by_name(triage(*options, *GATE, status=3), "group")) == ["crash-1a"]
    assert "0 runs of the target" in igor("triage", *options, *GATE).stderr
    if is_gone:
        os.remove(name)
    install_build(build, "ab")
    result = triage(*options, *GATE, status=3)
    assert by_bug(result["groups"], "inputs") == {"a": ["in/crash-1a"], "b": [name]}
    install_build(build, "a")
    assert by_bug(triage(*options, *GATE)["fixed"], "state") == {"b": "fixed"}


def test_the_corpus_is_tried_on_every_build(build):
    write_files("in", {"corpus/b": "b"})
    install_build(build, "")
    result = triage("--build", f"old={build('gcc -g life/life.c')}", *GATE, status=3)
    assert by_bug(result["groups"], "build") == {"b": "old"}


@pytest.mark.parametrize("name, content, limit", [
    ("crash-1a", "s", ("--timeout", "50ms")), ("default/crashes/id:0", "s", ("--timeout", "50ms")),
    ("SIGSEGV.PC.55.STACK.1b.fuzz", "m", ("--memory-limit", 32))])
def test_a_saved_crash_that_breaks_a_limit_holds_the_gate(build, name, content, limit):
    install(build("gcc -g life/late.c"))
    write_files("in", {name: content})
    assert "--timeout" in igor("triage", *limit, *GATE, status=1).stderr
    write_files("in", {name: "the next campaign uses the same name"})
    igor("triage", *limit, *GATE, status=1)
    assert report()["unjudged"] == 1
    igor("triage", "--budget", "1ms", "--timeout", "60ms", *GATE, status=1)
    igor("group", "ignore", report()["groups"][0]["id"])
    assert triage(*limit, *GATE)["unjudged"] == 0
    assert [group["outcome"] for group in triage(*GATE, status=3)["groups"]] == ["crash"]


def test_a_saved_hang_does_not(build):
    install(build("gcc -g life/late.c"))
    write_files("in/crashes", {"timeout-1a": "h", "SIGVTALRM.PC.0.STACK.0.fuzz": "h"})
    assert set(by_name(triage("--timeout", "50ms", *GATE), "outcome").values()) == {"timeout"}
