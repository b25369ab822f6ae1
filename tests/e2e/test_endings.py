"""Only a fresh process whose end igor understands has passed. An input's name is its content."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import ASAN, IGOR, by_name, igor, triage, write_cases, write_files


@pytest.fixture
def muted(build):
    return build("gcc -g -w endings/muted.c")


def outcomes(cases, *command):
    return by_name(triage("--effort", 0, write_cases("in", *cases), "--", *command), "outcome")


def write_script(text):
    Path("script").write_text(text)
    Path("script").chmod(0o755)
    return "./script"


@pytest.mark.parametrize("launcher, unreported", [([], "crash"), (["nice"], "error")])
def test_a_lost_report_is_no_pass(build, launcher, unreported):
    expected = {"f": "crash", "c": unreported, "x93": "passed", "x94": "passed", "x1": "passed"}
    assert outcomes(expected, *launcher, build(f"clang {ASAN} endings/muted.c"), "@@") == expected


def test_a_leak_is_not_fixed_where_it_cannot_be_sought(build, bugs):
    triage("--effort", 0, write_cases("in", "leak"), "--", bugs)
    done = subprocess.run([build("gcc endings/no_ptrace.c"), IGOR, "verify", "--", bugs],
                          capture_output=True, text=True)
    # A sanitized igor fails its own check for leaks here, which changes its status.
    assert done.returncode and "LeakSanitizer could not run" in done.stdout


@pytest.mark.parametrize("script, killed", [
    ('#!/bin/sh\n{} "$1"\nexit $?', "error"),
    ('#!/bin/sh\n{} "$1"\nexit 0', None),
    ('#!/bin/bash\n{} "$1" || exit 1', None),
    (f"#!{sys.executable}\nimport subprocess, sys\nexit(subprocess.call(['{{}}', sys.argv[1]]))",
     None),
])
def test_a_signal_is_seen_through_a_wrapper(muted, script, killed):
    expected = {"n": "crash", "x1": "passed", "x245": "passed"} | ({"k": killed} if killed else {})
    assert outcomes(expected, write_script(script.format(muted)), "@@") == expected


def test_a_scripts_exception_is_no_pass_unless_the_script_is_the_input():
    script = "import os, sys\n{'ok': int, 'abort': os.abort}[open(sys.argv[1]).read()]()"
    expected = {"ok": "passed", "abort": "crash", "other": "crash"}
    assert outcomes(expected, sys.executable, "-c", script, "@@") == expected
    write_files("programs", {"raises": "1 / 0", "aborts": "import os; os.abort()"})
    result = triage("--effort", 0, "programs", "--", sys.executable, "@@", folder="other")
    assert by_name(result, "outcome") == {"raises": "passed", "aborts": "crash"}


@pytest.mark.skipif(not shutil.which("rustc"), reason="needs rustc")
@pytest.mark.parametrize("launcher, unheard", [([], "crash"), (["nice"], "error")])
def test_a_rust_panic_is_found_in_a_flood_and_in_silence(build, launcher, unheard):
    expected = {"l": "crash", "b": "crash", "q": unheard, "x": "passed"}
    assert outcomes(expected, *launcher, build("rustc -g endings/floods.rs"), "@@") == expected


@pytest.mark.skipif(not shutil.which("go"), reason="needs go")
@pytest.mark.parametrize("flags", [[], ["-test.v"]])
def test_a_failed_go_test_is_a_crash_at_its_line(build, flags):
    target = build("sh -c 'go test -vet=off -c \"$@\" endings/fuzz_test.go' go")
    expected = dict.fromkeys(["fatal", "error", "muted"], "crash") | dict.fromkeys(
        ["exits", "skips"], "passed")
    write_files("in", {name: f'go test fuzz v1\n[]byte("{name}")\n' for name in expected})
    Path("testdata/fuzz/FuzzParse").mkdir(parents=True)
    result = triage("--effort", 0, "--input-file", "testdata/fuzz/FuzzParse/one", "in", "--",
                    target, "-test.run=FuzzParse/one", *flags)
    assert by_name(result, "outcome") == expected
    assert {group["stack"][0]["line"] for group in result["groups"]
            if group["kind"] == "go-test-failure"} == {15, 17}


def test_a_seed_from_the_start_up_is_drawn_anew_in_each_run(muted):
    result = triage("--effort", 1, write_cases("in", "r", "n"), "--", muted, "@@")
    assert by_name(result, "outcome")["r"] != "passed"
    for _ in range(5):
        assert "\tfixed" not in igor("verify", "--format", "tsv", "--", muted, "@@",
                                     status=3).stdout


def test_another_bug_says_nothing_of_the_one_that_is_bisected(build):
    triage("--effort", 0, write_cases("in", "f"), "--", build(f"clang {ASAN} endings/muted.c"),
           "@@")
    other = write_script('#!/bin/sh\nread -r line <"$1"\nkill -FPE $$')
    igor("verify", "--", other, "@@", status=3)
    igor("verify", "--bisect", "--", other, "@@", status=125)


@pytest.mark.parametrize("name, placeholder", [
    ("SIGSEGV.PC.4011c4.STACK.badc0ffee.CODE.128.ADDR.0.INSTR.mov.fuzz", "@@"),
    ("renamed", "___FILE___")])
def test_the_heap_is_filled_as_under_honggfuzz(muted, name, placeholder):
    target = ("--", muted, placeholder)
    [group] = triage("--effort", 0, write_files("in", {name: "u"}), *target)["groups"]
    assert "MALLOC_PERTURB_=85 " in group["reproducer"]["command"]
    assert "still crashing" in igor("verify", *target, status=3).stdout
    assert not triage("--effort", 0, write_cases("later", "x0"), *target)["fixed"]
