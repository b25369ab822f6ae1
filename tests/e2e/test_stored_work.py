"""Work is bounded by blocks, and only whole, undamaged work is used again."""

import random
import sqlite3
from contextlib import closing

import pytest
from harness import QUICK, igor, report, triage, write_causes, write_files


@pytest.fixture
def paced(build):
    """Triages two inputs of one bug, whose runs go at this pace."""
    def run(pace, *options):
        write_files("in", {"a": f"A\10{pace}", "b": f"B\11{pace}"})
        write_files("ok", {f"{kind}{n}": f"{kind}{chr(n)}." for kind in "AB" for n in (1, 2, 3)})
        target = build("clang -g -fsanitize=address grouping/pace.c")
        words = ("--effort", 0, "--passing", "ok", *options, "in", "--", target, "@@")
        return igor("triage", *words).stderr, report()["groups"]
    return run


def evidence(group):
    return "\n".join(group["evidence"]["shared"])


def test_damaged_results_are_worked_out_again(causes):
    write_causes("in", [1, 2, 3], range(2), [0])
    words = (*QUICK, "in", "--", causes)

    def findings():
        return [(group["id"], group["diagnosis"], group["evidence"], group["reproducer"]["size"])
                for group in triage(*words)["groups"]]
    expected = findings()
    chance = random.Random(1)
    with closing(sqlite3.connect("igor-out/igor.db")) as db, db:
        for key, result in db.execute("SELECT key, result FROM work").fetchall():
            damaged = bytearray(result)
            damaged[chance.randrange(len(damaged))] ^= 0x7f
            db.execute("UPDATE work SET result = ? WHERE key = ?", (damaged, key))
    assert findings() == expected


def test_a_wait_does_not_stop_a_repair(paced):
    _, [group] = paced("w")
    assert "cured all 2" in group["evidence"]["reason"]


def test_an_endless_repair_is_stopped_by_its_blocks_and_stored(paced):
    log, groups = paced("e")
    assert "repair" in log and not any("not tried" in evidence(group) for group in groups)
    assert "repair" not in paced("e")[0]


def test_a_repair_that_the_clock_stops_is_not_tried_and_not_stored(paced):
    for _ in range(2):
        log, groups = paced("r", "--timeout", "200ms")
        assert "repair" in log and len(groups) == 2
        assert all("a trial fix ran out of time" in evidence(group) for group in groups)


def test_a_run_that_is_too_long_to_trace_is_said_to_be(paced):
    _, groups = paced("l", "--timeout", "500ms")
    assert groups and all("too long" in evidence(group) for group in groups)
