"""Whatever the runtime, a crash keeps its stack. An input's first letter is its bug."""

import os
import shutil

import pytest
from harness import ASAN, by_name, partition, triage, write_cases


def groups_by_bug(*command, bugs="ab"):
    labels = {bug + number: bug for bug in bugs for number in "13"}
    result = triage("--effort", 0, write_cases("in", *labels), "--", *command)
    found = by_name(result, "group")
    assert partition(found) == partition(labels)
    groups = {group["id"]: group for group in result["groups"]}
    return [groups[found[bug + "1"]] for bug in bugs]


def functions(groups, depth=1):
    return [" ".join(frame["function"] for frame in group["stack"][:depth]) for group in groups]


@pytest.mark.parametrize("flags, way", [("", "call"), ("", "restore"), ("", "test"),
                                        ("-DEARLY", "call")])
def test_a_handler_passes_the_fault_on(build, flags, way):
    groups = groups_by_bug(build(f"clang {ASAN} {flags} stacks/handlers.c"), "@@", way)
    assert functions(groups) == ["scale", "crop"]
    assert all("NULL" in group["diagnosis"]["text"] for group in groups)


@pytest.mark.parametrize("compiler", [f"clang {ASAN}", "gcc -O0 -g"])
@pytest.mark.parametrize("shape", ["frame", "leaf", "saves"])
def test_a_fault_in_generated_code_goes_by_its_callers(build, compiler, shape):
    groups = groups_by_bug(build(f"{compiler} stacks/generated.c"), "@@", shape)
    assert functions(groups, 3) == ["run query main", "run update main"]


def test_an_untraced_crash_goes_by_its_whole_stack(build):
    groups = groups_by_bug(build("gcc -O0 -g -static stacks/generated.c"), "@@", "frame")
    assert functions(groups, 2) == ["run query", "run update"]


def test_a_stack_goes_on_through_generated_code(build):
    groups = groups_by_bug(build("gcc -O0 -g stacks/generated.c"), "@@", "calls", bugs="a")
    assert functions(groups, 4) == ["fetch run query main"]


@pytest.mark.parametrize("flags, way", [("", ["context"]), ("", ["high"]), ("", ["assembly"]),
                                        ("-O0", ["context"]), ("-O0", ["assembly"]),
                                        ("", ["context", "long"])])
def test_a_value_is_followed_across_a_switch_of_stacks(build, flags, way):
    groups = groups_by_bug(build(f"clang {ASAN} {flags} stacks/fibers.c"), "@@", *way)
    assert functions(groups, 2) == ["look_up paint", "look_up print"]
    for group, table in zip(groups, ["colors", "fonts"]):
        assert table in group["diagnosis"]["text"]


@pytest.mark.skipif(not os.path.exists("/usr/include/gtest"), reason="needs googletest")
@pytest.mark.parametrize("words", [["listener"], ["--gtest_break_on_failure"],
                                   ["--gtest_throw_on_failure", "--gtest_catch_exceptions=0"]])
def test_a_failed_check_of_googletest_goes_by_its_line(build, words):
    target = build(f"clang++ {ASAN} stacks/googletest.cc -lgtest")
    groups = groups_by_bug(target, "@@", *words, bugs="abc")
    checks = [next(frame["line"] for frame in group["stack"] if "TestBody" in frame["function"])
              for group in groups]
    assert checks == [16, 17, 22]
    assert not any(frame["function"].startswith("testing::")
                   for group in groups for frame in group["stack"])


@pytest.mark.parametrize("way", ["rethrow", "wrap", "abort"])
def test_a_static_cxx_library_keeps_the_first_throw(build, way):
    groups = groups_by_bug(build("g++ -g -static-libstdc++ stacks/rethrow.cc"), "@@", way)
    assert functions(groups) == ["open_archive", "unpack"]


@pytest.mark.skipif(not shutil.which("rustc"), reason="needs rustc")
@pytest.mark.parametrize("flags", ["-g -C opt-level=1 -C panic=abort", "-C opt-level=0"])
def test_a_panic_in_the_standard_library_goes_by_its_caller(build, flags):
    groups = groups_by_bug(build(f"rustc {flags} stacks/capacity.rs"), "@@", bugs="abcd")
    assert functions(groups) == [f"capacity::{name}" for name in ["bytes", "text", "rule", "queue"]]
