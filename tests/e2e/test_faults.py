"""Interruptions, full disks, damaged stores and rivals."""

import os
import resource
import shutil
import signal
import sqlite3
import subprocess
from pathlib import Path

import pytest
from harness import (IGOR, QUICK, by_name, igor, report, start_igor, triage, wait_until,
                     write_cases, write_causes)


def processes_with(mark):
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        try:
            found += [path.parent.name] * (mark.encode() in path.read_bytes())
        except OSError:
            pass
    return found


@pytest.fixture
def marked(tmp_path):
    """An environment by which igor's processes and scratch files can be found."""
    os.mkdir("scratch")
    yield os.environ | {"MARKER": f"{tmp_path}/marker", "TMPDIR": f"{tmp_path}/scratch"}
    wait_until(lambda: not processes_with(f"MARKER={tmp_path}/"))
    assert not os.listdir(tmp_path / "scratch")


def essence(result):
    return by_name(result, "group"), [Path(group["reproducer"]["path"]).read_bytes()
                                      for group in result["groups"]]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_triage_stopped_after_each_stage_ends_as_an_unbroken_one(example, marked, stop):
    words = (*QUICK, example.findings, "--", example.target, "@@")
    for stage in ("read", "replay", "confirm", "causes", "repair", "reduce"):
        with start_igor("triage", *words, stderr=subprocess.PIPE, text=True, env=marked) as process:
            if any(line.startswith(stage) for line in process.stderr):
                process.send_signal(stop)
            process.communicate()
        assert process.returncode in (-stop, 0)
        wait_until(lambda: not processes_with(f"MARKER={marked['MARKER']}"))
    assert essence(triage(*words, env=marked)) == essence(example.result)


def test_a_provisional_result_can_be_read_meanwhile(example):
    with start_igor("triage", "--effort", 100000, example.findings, "--", example.target,
                    stderr=subprocess.PIPE, text=True) as process:
        assert any(line.startswith("causes") for line in process.stderr)
        result = report()
        process.terminate()
        process.communicate()
    assert result["state"] == "provisional" and all(by_name(result, "group").values())


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_second_igor_is_refused_and_a_hung_target_dies_with_the_first(habits, marked, stop):
    words = ("triage", "--timeout", "10m", "--unconfined", write_cases("in", "hangs_visibly"),
             "--", habits)
    with start_igor(*words, env=marked) as process:
        try:
            wait_until(lambda: os.path.exists("marker"))
            assert "another igor" in igor(*words, status=1).stderr
        finally:
            process.send_signal(stop)
    assert process.returncode == -stop


def test_a_full_disk_loses_nothing(example):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (12 << 20, 12 << 20))  # a fork server needs 9 MiB

    shutil.copytree(example.out, "igor-out")
    os.mkdir("in")
    for number in range(16):
        Path("in", str(number)).write_bytes(bytes([number]) * (1 << 20))
    words = (*QUICK, example.findings, "in", "--", example.target, "@@")
    message = igor("triage", *words, status=1, preexec_fn=limit_files).stderr
    assert "igor-out" in message
    before = by_name(example.result, "group")
    assert before.items() <= by_name(report(), "group").items()
    assert before.items() < by_name(triage(*words), "group").items()


def test_a_result_that_cannot_be_printed_is_an_error(example):
    with open("/dev/full", "w") as full:
        done = subprocess.run([IGOR, "report", example.out], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1 and b"No space" in done.stderr


def make_newer(path):
    store = sqlite3.connect(path)
    store.execute("PRAGMA user_version = 99")
    store.close()


@pytest.mark.parametrize("harm, word", [
    (make_newer, "newer"),
    (lambda path: path.write_bytes(b"no database" * 500), "damaged"),
    (lambda path: os.truncate(path, 8192), "damaged")])
def test_a_bad_store_is_named_and_left_alone(causes, harm, word):
    write_causes("in", [3])
    triage("--effort", 0, "in", "--", causes)
    path = Path("igor-out/igor.db")
    harm(path)
    before = path.read_bytes()
    for words in (["report"], ["triage", "in", "--", causes]):
        assert word in igor(*words, status=1).stderr
    assert path.read_bytes() == before


@pytest.mark.skipif(os.geteuid() != 0, reason="every other test is an ordinary user's already")
def test_an_ordinary_user_with_an_unreadable_input(causes):
    home = Path(subprocess.check_output(["mktemp", "-d"], text=True).strip())
    try:
        write_causes(home / "in", [3, 7], [0], [0, 1])
        os.chmod(home / "in" / "3-0-1", 0)
        shutil.copy(IGOR, home / "igor")
        shutil.copy(causes, home)
        os.chown(home, 65534, 65534)
        subprocess.run(["./igor", "triage", "--effort", "10", "in", "--", "./target"], cwd=home,
                       user=65534, group=65534, check=True)
        assert by_name(report(home / "igor-out"), "outcome") == {
            "3-0-0": "crash", "3-0-1": "error", "7-0-0": "crash", "7-0-1": "crash"}
    finally:
        shutil.rmtree(home)
