"""igor waits no longer than it must, and says early what it has found."""

from pathlib import Path

import pytest
from harness import by_name, triage, write_files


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
