"""igor pays only for the code that runs, and finds the same bugs."""

import os
from pathlib import Path

import pytest
from harness import (ASAN, IGOR, QUICK, by_name, igor, partition, report, start_igor, triage,
                     write_causes, write_files)


@pytest.fixture
def large(build):
    return "--", build(f"clang {ASAN} grouping/causes.c grouping/filler.S")


def diagnoses(result):
    return {group["id"]: group["diagnosis"]["text"] for group in result["groups"]}


def test_a_large_program_is_understood_as_a_small_one_is(large, causes):
    write_causes("in", range(1, 4), range(2), [0])
    small = triage("--effort", 0, "in", "--", causes, folder="small")
    assert diagnoses(triage("--effort", 0, "in", *large)) == diagnoses(small)
    igor("trace", "-o", "traces", "in", *large)
    assert all(path.stat().st_size for path in Path("traces").iterdir())


def test_new_functions_leave_old_results_standing(large):
    old = write_causes("in", [1, 2], range(2), [0])
    triage(*QUICK, "in", *large)
    new = write_causes("in", [3], range(2), [0])
    assert "replay    2/2" in igor("triage", *QUICK, "in", *large).stderr
    assert partition(by_name(triage(*QUICK, "in", *large), "group")) == partition(old | new)


def test_the_cache_may_be_shared_damaged_or_missing(large, monkeypatch):
    write_causes("in", [1, 2], [0], [0])
    words = ("--effort", 0, "in", *large)
    both = [start_igor("triage", "-o", name, *words) for name in ("a", "b")]
    assert [each.wait() for each in both] == [0, 0]
    expected = diagnoses(triage(*words, folder="a"))
    [entry] = Path("cache/igor").iterdir()
    whole = entry.read_bytes()
    entry.write_bytes(whole[8:] + whole[:8])
    assert diagnoses(triage(*words, folder="damaged")) == expected
    assert entry.read_bytes() == whole
    monkeypatch.setenv("XDG_CACHE_HOME", "/dev/null")
    assert diagnoses(triage(*words, folder="missing")) == expected


def test_a_crash_handler_may_recover_and_is_no_part_of_the_cause(build):
    inputs = write_files("in", {f"c{i}": f"c{i}" for i in range(40)} | {"probe": "p"})
    result = triage("--effort", 0, inputs, "--", build("gcc -g kinds/handler.c"))
    assert by_name(result, "outcome")["probe"] == "passed"
    [group] = result["groups"]
    assert group["input_count"] == 40 and "`table` is NULL" in group["diagnosis"]["text"]


@pytest.mark.parametrize("first, is_reducible", [("<", True), ("[", False)])
def test_a_huge_input_is_in_memory_once(build, first, is_reducible):
    size = 64 << 20
    with open(write_files(".", {"huge": first}) + "/huge", "r+b") as huge:
        huge.seek(size - 1)
        huge.write(b">")
    process = start_igor("triage", "-j2", *QUICK, "huge", "--",
                         build("gcc -g endings/padded.c"), "@@")
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    if b"__asan_init" not in Path(IGOR).read_bytes():  # which holds on to freed memory
        assert usage.ru_maxrss << 10 < 2 * size
    reproducer = Path(report()["groups"][0]["reproducer"]["path"]).read_bytes()
    assert reproducer[:1] + reproducer[-1:] == f"{first}>".encode()
    assert len(reproducer) < 100 if is_reducible else len(reproducer) == size


@pytest.mark.parametrize("compiler", ["clang -O1", "gcc -O0"])
def test_a_long_run_is_understood_as_a_short_one_is(build, compiler):
    target = build(f"{compiler} -g -fsanitize=address -pthread cases/long_run.c")
    inputs = write_files("in", {"index": "i!", "freed": "f", "null": "n", "moved": "m"})
    told = {}
    for rounds in 10, 100_000:
        groups = triage("--effort", 0, inputs, "--", target, rounds, folder=str(rounds))["groups"]
        told[rounds] = sorted((group["diagnosis"]["text"],
                               [(step["frame"]["line"], step.get("pass"))
                                for step in group["diagnosis"]["steps"]]) for group in groups)
    assert len(told[10]) == 4 and told[100_000] == told[10]


def test_a_long_run_with_threads_is_stepped_whole(build):
    target = build("clang -O1 -g -fsanitize=address -pthread cases/long_run.c")
    [group] = triage("--effort", 0, write_files("in", {"thread": "t"}), "--", target,
                     30_000)["groups"]
    assert "(`state->kept = state->table[3];`)" in group["diagnosis"]["text"]
