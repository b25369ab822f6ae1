"""Every kind of failure and of target, through a whole triage."""

import os
from pathlib import Path

import pytest
from harness import ASAN, QUICK, by_name, triage, write_cases

BUGS = "runner/main.c runner/bugs.c"


def titles(result):
    """Each input's kind of crash and first own function."""
    return {Path(path).name: (group["kind"], group["stack"][0]["function"])
            for group in result["groups"] for path in group["inputs"]}


def run_cases(target, *names, **options):
    result = triage(*QUICK, write_cases("in", *names), "--", target, **options)
    assert all(group["reproducer"]["confirmed"] for group in result["groups"])
    return result


def test_each_failure_is_its_own_group(bugs):
    expected = {"heap_overflow": "heap-buffer-overflow", "use_after_free": "heap-use-after-free",
                "free_node": "double-free", "null_read": "null-dereference",
                "divide": "division-by-zero", "assertion": "assertion-failure", "aborts": "abort",
                "leak": "memory-leak"}
    result = run_cases(bugs, *expected, "nothing", "huge_allocation")
    assert titles(result) == {name: (kind, name) for name, kind in expected.items()} | {
        "huge_allocation": ("out-of-memory", "huge_allocation")}
    assert by_name(result, "outcome") == dict.fromkeys(expected, "crash") | {
        "leak": "leak", "nothing": "passed", "huge_allocation": "oom"}


@pytest.mark.parametrize("command, case, kind", [
    (f"clang -g -fsanitize=undefined {BUGS}", "signed_overflow", "signed-integer-overflow"),
    (f"gcc -g -w -fsanitize=undefined {BUGS}", "signed_overflow", "signed-integer-overflow"),
    (f"clang -g -fsanitize=memory {BUGS}", "uninitialized", "use-of-uninitialized-value"),
    (f"clang -g -fsanitize=thread {BUGS}", "race", "data-race"),
    (f"clang {ASAN},fuzzer runner/fuzzer.c runner/bugs.c", "heap_overflow", "heap-buffer-overflow"),
    (f"gcc -g -O2 -w {BUGS}", "null_read", "null-dereference"),
])
def test_other_builds(build, command, case, kind):
    assert titles(run_cases(build(command), case, "nothing")) == {case: (kind, case)}


def test_a_stripped_target_is_grouped(build):
    result = run_cases(build(f"gcc -s -O1 -w {BUGS}"), "null_read", "wild_write", "divide")
    assert len(result["groups"]) == 3


def test_a_static_target_is_grouped_with_a_note(build):
    result = run_cases(build(f"gcc -static -g -w {BUGS}"), "null_read", "divide")
    assert len(result["groups"]) == 2 and "statically" in result["notes"][0]


def test_a_wrapper_is_grouped_by_its_sanitizers_stacks(bugs):
    Path("wrapper").write_text(f'#!/bin/sh\nexec {bugs} "$@"\n')
    os.chmod("wrapper", 0o755)
    result = run_cases("./wrapper", "null_read", "heap_overflow")
    assert [function for _, function in sorted(titles(result).values())] == [
        "heap_overflow", "null_read"]
    assert "script" in result["notes"][0]


def test_a_plugin_is_traced(build):
    plugin = build(f"clang {ASAN} -shared -fPIC runner/bugs.c")
    result = run_cases(build(f"clang {ASAN} runner/main.c runner/loader.c"), "null_read",
                       env=os.environ | {"PLUGIN": str(plugin)})
    assert result["groups"][0]["graph"]["nodes"][-1]["frame"]["function"] == "null_read"


def test_limits_are_outcomes(habits):
    write_cases("in", "crash", "hangs", "loops", "floods_forever")
    result = triage("--effort", 0, "--timeout", "400ms", "in", "--", habits, "@@")
    assert by_name(result, "outcome") == {"crash": "crash"} | dict.fromkeys(
        ["hangs", "loops", "floods_forever"], "timeout")
    result = triage("--effort", 0, "--memory-limit", 100, write_cases("big", "eats_memory"), "--",
                    habits, "@@", folder="other")
    assert by_name(result, "outcome") == {"eats_memory": "oom"}


def test_a_flood_keeps_its_report(habits):
    [group] = triage("--effort", 0, write_cases("in", "floods"), "--", habits, "@@")["groups"]
    text = Path(group["reproducer"]["report"]).read_text(errors="replace")
    assert "ERROR: AddressSanitizer" in text and len(text) < 1 << 20


@pytest.fixture
def moody(build):
    return build(f"clang {ASAN} runner/main.c runner/moody.c")


def test_a_flaky_crash_has_its_rate(moody):
    result = triage(*QUICK, "--unconfined", write_cases("in", "every_other_time"), "--", moody,
                    env=os.environ | {"TALLY": os.path.abspath("n")})
    assert by_name(result, "outcome") == {"every_other_time": "flaky"}
    assert 0.4 < result["groups"][0]["rate"] < 0.6


def test_the_plain_run_wins_a_disagreement(moody):
    result = run_cases(moody, "only_with_agent", "only_without_agent")
    assert by_name(result, "outcome") == {"only_with_agent": "passed",
                                          "only_without_agent": "crash"}
    assert "disagreed" in result["notes"][0]
