"""Hangs are grouped by their loop, and demands for memory by who chose the size."""

import struct
from pathlib import Path

from harness import ASAN, by_name, igor, partition, triage, write_files

LOOPS = {"f1": "fields", "f5": "fields", "F2": "fields", "w1": "ring", "w2": "ring", "w3": "ring",
         "r4000000000": "count", "p0": "peer", "l0": "lock", "b0": "pause",
         "d0": "nested", "d3": "nested"}


def write_inputs(names):
    return write_files("in", {name: struct.pack("<cI", name[0].encode(), int(name[1:]))
                              for name in names})


def group_of(result, name):
    return next(group for group in result["groups"]
                if group["id"] == by_name(result, "group")[name])


def test_a_hang_is_grouped_by_its_loop(build):
    result = triage("--effort", 0, "--timeout", "600ms", write_inputs([*LOOPS, "r9000"]), "--",
                    build("gcc -O2 -g -w kinds/limits.c"), "@@")
    assert by_name(result, "outcome") == dict.fromkeys(LOOPS, "timeout") | {"r9000": "passed"}
    assert partition({name: by_name(result, "group")[name] for name in LOOPS}) == partition(LOOPS)
    assert group_of(result, "w1")["title"] == "timeout in walk"
    assert "looks endless" in group_of(result, "w1")["diagnosis"]["text"]
    assert "looks slow" in group_of(result, "r4000000000")["diagnosis"]["text"]
    assert "no time limit" in group_of(result, "b0")["diagnosis"]["text"]


def test_an_input_in_a_loop_that_hangs_is_still_run_to_its_end(build):
    write_files("in", {"hang1": "90000000001 0", "hang2": "90000000002 0",
                       "crash": "990000000000 100"})
    result = triage("--effort", 0, "--timeout", "500ms", "in", "--",
                    build(f"gcc {ASAN} endings/long_walk.c"), "@@")
    assert by_name(result, "outcome") == {"hang1": "timeout", "hang2": "timeout", "crash": "crash"}


def test_memory_is_grouped_by_who_asks_for_it(build):
    bugs = {"t60000": "table", "T130000": "table", "n30000": "names", "n31000": "names",
            "c0": "collect", "g0": "gather"}
    result = triage("--effort", 0, "--memory-limit", 64, write_inputs(bugs), "--",
                    build("gcc -O0 -g -w kinds/limits.c"), "@@")
    assert set(by_name(result, "outcome").values()) == {"oom"}
    assert partition(by_name(result, "group")) == partition(bugs)
    assert "is asked for at limits.c:" in group_of(result, "n30000")["diagnosis"]["text"]


def test_an_impossible_size_is_out_of_memory(build):
    target = build(f"clang {ASAN} kinds/limits.c")
    bugs = {"t4000000000": "table", "T4000000000": "table", "n4000000000": "names", "o99": "calloc"}
    result = triage("--effort", 0, write_inputs(bugs), "--", target, "@@")
    assert set(by_name(result, "outcome").values()) == {"oom"}
    assert partition(by_name(result, "group")) == partition(bugs)
    assert group_of(result, "o99")["kind"] == "calloc-overflow"
    igor("reduce", "--effort", 0, "-o", "reduced", "in", "--", target, "@@")
    assert [path.name for path in Path("reduced").iterdir()] == ["o99"]


def test_limits_trip_a_gate_only_when_asked(build):
    target = ("--", build(f"clang {ASAN} kinds/limits.c"), "@@")
    gate = ("triage", "--effort", 0, "--fail-on-new", write_inputs(["t4000000000"]))
    assert "--count-limits" in igor(*gate, *target).stderr
    igor("verify", *target)
    igor("verify", "--count-limits", *target, status=3)
    igor(*gate, "-o", "counted", "--count-limits", *target, status=3)
    write_inputs(["o99"])  # a size that overflows has always counted
    igor(*gate, *target, status=3)
    igor("verify", *target, status=3)
