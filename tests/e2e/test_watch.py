"""`igor triage --watch` follows a folder that a fuzzer fills."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness import IGOR, by_name, igor, report, wait_until, write_cases, write_files


@pytest.fixture
def watch():
    started = []

    def start(*words):
        started.append(subprocess.Popen([IGOR, "triage", "--watch", *map(str, words)], text=True,
                                        stdout=subprocess.PIPE, stderr=open("errors", "w")))
        return started[-1]

    signal.alarm(150)  # a line that never comes ends the tests
    yield start
    signal.alarm(0)
    for process in started:
        process.kill()
        process.wait()


def crash_of(example, bug):
    return (example.crashes / next(name for name, label in example.labels.items()
                                   if label == bug)).read_bytes()


def news(process):
    return process.stdout.readline().split()[1:3]


def told():
    return json.loads("[" + Path("told").read_text().replace("}\n{", "},{") + "]")


def replace_target(source):
    os.remove("target")
    shutil.copy(source, "target")


def test_a_campaign_is_followed_through_a_fix_and_its_loss(example, patched, watch):
    os.makedirs("findings")
    shutil.copy(example.target, "target")
    process = watch("--effort", 10, "--fail-on-new", "--notify", "cat >> told; exit 7", "findings",
                    "--", "./target", "@@")
    wait_until(lambda: "watching" in Path("errors").read_text())
    whole = crash_of(example, "glyph-index")
    write_files("findings/default/crashes", {"first": crash_of(example, "zero-rate")})
    with open("findings/default/crashes/slow", "wb", buffering=0) as slow:
        slow.write(whole[:5])
        state, first = news(process)
        assert state == "new" and list(by_name(report(), "group")) == ["first"]
        slow.write(whole[5:])
    state, second = news(process)
    assert state == "new" and second in Path("igor-out/report.html").read_text()

    replace_target("/bin/false")
    wait_until(lambda: "will try again" in Path("errors").read_text())
    replace_target(patched("zero-rate"))
    assert news(process) == ["fixed", first]
    replace_target(example.target)
    assert news(process) == ["regressed", first]

    process.send_signal(signal.SIGINT)
    assert "2 groups from 2 inputs" in process.stdout.read() and process.wait() == 3
    assert [(bug["id"], bug["state"]) for bug in told()] == [
        (first, "new"), (second, "new"), (first, "regressed")]
    assert "exit status 7" in Path("errors").read_text()


def test_ctrl_c_leaves_a_finished_folder(example, watch):
    process = watch("--effort", 10, example.findings, "--", example.target, "@@")
    wait_until(lambda: "read " in Path("errors").read_text())
    process.send_signal(signal.SIGINT)
    assert "6 groups from 374 inputs" in process.stdout.read() and process.wait() == 0
    assert report()["state"] == "final"


def test_a_wrong_command_ends_the_watch(example):
    write_files("in", {"a": "a"})
    assert "none of the 1 input" in igor("triage", "--watch", "in", "--", example.target, "@@",
                                         status=1).stderr
    igor("triage", "--notify", "true", "in", "--", example.target, status=2)


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_watch_that_ends_amid_its_notices_gives_them_again(build, watch, ending):
    write_cases("in", "a1", "b1", "c1")
    words = ("--effort", 0, "in", "--", build("gcc -g life/life.c"), "@@")
    watch("--notify", f"kill -{ending:d} $PPID $$", *words).wait()
    process = watch("--fail-on-new", "--notify", "cat >> told", *words)
    wait_until(lambda: "watching" in Path("errors").read_text())
    process.terminate()
    assert process.wait() == 3
    assert sorted(bug["id"] for bug in told()) == sorted(by_name(report(), "group").values())
    igor("triage", "--fail-on-new", *words)
