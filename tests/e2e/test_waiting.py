"""igor waits no longer than it must, and says early what it has found."""

import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import by_name, igor, report, start_igor, triage, wait_until, write_files


@pytest.fixture
def waits(build):
    return "--", build("gcc -g endings/waits.c"), "@@", Path("log").absolute()


def test_a_hang_is_waited_for_once(waits):
    def count_waits(inputs):
        Path("log").write_text("")
        write_files("in", {f"p{i}": f"p{i}" for i in range(inputs)})
        result = triage("-j1", "--unconfined", "--effort", 0, "--timeout", "600ms", "in", *waits,
                        folder=f"out{inputs}")
        assert set(by_name(result, "outcome").values()) == {"timeout"}
        return Path("log").read_text().split().count("long")

    assert count_waits(1) + 2 == count_waits(3)


def test_a_crash_that_a_fuzzer_saw_gets_twice_the_time(waits):
    write_files("in", {"crash-1a": "s1", "timeout-1a": "s2"})
    result = triage("--effort", 0, "--timeout", "600ms", "in", *waits)
    assert by_name(result, "outcome") == {"crash-1a": "crash", "timeout-1a": "timeout"}


def test_verify_holds_a_hang_to_the_same_time():
    write_files("in", {"timeout-1a": "s"})
    Path("same").write_text("#!/bin/sh\ncat \"$1\" && sleep 0.9\n")
    Path("same").chmod(0o755)
    triage("--effort", 0, "--timeout", "600ms", "in", "--", "./same", "@@")
    igor("verify", "--count-limits", "--timeout", "600ms", "--", "./same", "@@", status=3)


def test_the_budget_stops_a_run_in_a_later_stage(waits):
    """Each mutant would be waited for, for 10 minutes."""
    words = ("--timeout", "10m", write_files("in", {"c": "c."}), *waits)
    result = triage("--budget", "5s", *words)
    assert result["state"] == "partial" and by_name(result, "outcome") == {"c": "crash"}
    assert Path(result["groups"][0]["reproducer"]["path"]).read_text() in ("c", "c.")


def test_a_passing_input_that_the_budget_stops_is_no_hang(waits):
    write_files("corpus", {"p": "p"})
    result = triage("--budget", "2s", "--timeout", "10m", "--passing", "corpus",
                    write_files("in", {"c": "c"}), *waits)
    assert result["state"] == "partial" and by_name(result, "outcome").keys() == {"c"}


@contextmanager
def unfinished_triage(*words):
    """Kills the triage, which a hang keeps in its replay, once the block has looked at it."""
    with start_igor("triage", "-j2", "--timeout", "10m", "--effort", 0, *words,
                    stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any("provisional group" in line for line in process.stderr)
            yield
        finally:
            process.kill()


def test_groups_are_shown_before_the_replay_ends(waits):
    with unfinished_triage(write_files("in", {"hang": "p", "1": "s1", "2": "s2"}), *waits):
        result = report()
        assert result["state"] == "provisional" and len(result["groups"]) == 1
        assert by_name(result, "outcome")["hang"] == "error"
        assert "provisional" in Path("igor-out/report.html").read_text()
    assert report()["state"] == "provisional"
    assert "has not ended" in igor("verify", *waits, status=1).stderr
    igor("group", "ignore", result["groups"][0]["id"], status=1)
    Path("in/hang").write_text("c")
    igor("triage", "--effort", 0, "--fail-on-new", "in", *waits, status=3)


def test_provisional_groups_leave_earlier_results_standing(waits):
    before = triage("--timeout", "10m", "--effort", 0, write_files("in", {"old": "e"}), *waits)
    page = Path("igor-out/report.html").read_text()
    with unfinished_triage(write_files("in", {"hang": "p", "1": "s1", "2": "s2"}), *waits):
        result = report()
        assert result["state"] == "provisional" and len(result["groups"]) == 2
        for group in result["groups"]:
            igor("show", group["id"])
    wait_until(lambda: report()["state"] == "final")
    assert report()["groups"] == before["groups"]
    assert Path("igor-out/report.html").read_text() == page
    igor("group", "ignore", before["groups"][0]["id"])
