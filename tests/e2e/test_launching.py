"""Targets that take their settings or input in other ways, or run on another runtime."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import ASAN, ROOT, by_name, igor, partition, triage, write_files

FAST = ("--effort", 0, "in", "--")
PYTHON = "/usr/bin/python3"
INCLUDES = f"$({PYTHON}-config --includes)"
SHELVES = {"p4.job": b"p\4", "t5.job": b"t\5", "l4.job": b"l\4", "l6.job": b"l\6"}
BY_CAUSE = partition({name: name[0] == "l" for name in SHELVES})
LEDGER = {f"{letter}{number}": bytes([ord(letter), number])
          for letter in "asrfn" for number in (2, 9)}


def by_letter(inputs):
    return partition({name: name[0] for name in inputs})


def groups(result):
    assert set(by_name(result, "outcome").values()) == {"crash"}
    return partition(by_name(result, "group"))


def pasted_commands_fail(result):
    return all(subprocess.run(["bash", "-c", group["reproducer"]["command"]], cwd="/",
                              capture_output=True).returncode not in (0, 2, 127)
               for group in result["groups"])


@pytest.fixture
def optional(build):
    write_files("in", {letter: "-" + letter for letter in "afeu"})
    return shutil.copy(build(f"clang {ASAN},fuzzer launching/optional.c"), "./fuzz.v2")


def test_an_options_file_is_honoured_until_it_changes(optional):
    options = Path(f"{optional}.options")
    options.write_text("# for the night\r\n[libfuzzer]\r\nmax_len = 1\nStrict: random(0, 1)\n"
                       "dict = missing.dict\n\n[asan]\nmalloc_fill_byte=90\n[afl]\nanything\n"
                       "[env]\ngodebug = x=1\nUNLISTED = 1\n")
    result = triage(*FAST, optional)
    assert by_name(result, "outcome") == {"a": "crash", "f": "crash", "e": "crash", "u": "passed"}
    assert len(result["groups"]) == 3 and pasted_commands_fail(result)
    options.write_text("[libfuzzer]\nstrict=1\n")
    outcomes = by_name(triage(*FAST, optional), "outcome")
    assert [name for name in outcomes if outcomes[name] == "crash"] == ["f"]


def test_an_options_file_counts_behind_a_launcher_and_over_the_environment(optional):
    Path(f"{optional}.options").write_text("[asan]\nmalloc_fill_byte = 90\n")
    result = triage(*FAST, "nice", optional,
                    env=os.environ | {"ASAN_OPTIONS": "malloc_fill_byte=1"})
    assert by_name(result, "outcome")["a"] == "crash" and pasted_commands_fail(result)


def test_a_bad_line_of_an_options_file_is_named(optional):
    Path(f"{optional}.options").write_text("[asan]\ndetect_leaks\n")
    assert "fuzz.v2.options:2: " in igor("triage", *FAST, optional, status=1).stderr


@pytest.mark.parametrize("launcher, variables", [
    ((), {"JOB_1": "@@"}), ((), {"JOB_1": "file=@@"}),
    (("env", "EMPTY=", "JOB_1=file=___FILE___"), {"JOB_1": "other"})])
def test_a_variable_may_name_the_input(build, launcher, variables):
    target = build(f"clang {ASAN} launching/by_variable.c")
    write_files("in", SHELVES)
    result = triage(*FAST, *launcher, target, env=os.environ | variables | {"NOTE": "a@@b"})
    assert groups(result) == BY_CAUSE and pasted_commands_fail(result)
    assert "NOTE" not in result["groups"][0]["reproducer"]["command"]


@pytest.mark.parametrize("compiler, library", [
    ("gcc", "libasan.so"), ("clang", "libclang_rt.asan-x86_64.so")])
def test_an_extension_under_a_preloaded_asan_is_traced(build, compiler, library):
    shutil.copy(build(f"{compiler} {ASAN} -shared -fPIC {INCLUDES} launching/extension.c"),
                "shelves.so")
    asan = subprocess.check_output([compiler, f"-print-file-name={library}"], text=True).strip()
    write_files("in", SHELVES)
    Path("run.py").write_text("import sys, shelves\nshelves.run(open(sys.argv[1], 'rb').read())\n")
    result = triage(*FAST, "env", f"LD_PRELOAD={asan}", "ASAN_OPTIONS=detect_leaks=0", PYTHON, "-S",
                    "run.py", "@@")
    assert groups(result) == BY_CAUSE and pasted_commands_fail(result)


@pytest.mark.parametrize("stop", [None, "exit(0)", "abort()"])
def test_an_uncaught_exception_goes_by_its_python_frames(build, stop):
    shutil.copy(ROOT / "tests" / "targets" / "launching" / "ledger.py", ".")
    command = [PYTHON, "-S", "ledger.py", "@@"] if not stop else [build(
        f"clang -g -w -fsanitize=fuzzer '-DSTOP={stop}' {INCLUDES} launching/embedded.c "
        f"$({PYTHON}-config --embed --ldflags)")]
    write_files("in", LEDGER)
    result = triage(*FAST, *command)
    assert groups(result) == by_letter(LEDGER)
    assert {(group["kind"], group["stack"][0]["function"]) for group in result["groups"]} == {
        ("python-IndexError", "account"), ("python-ZeroDivisionError", "share"),
        ("python-ValueError", "rate"), ("python-ValueError", "fee"),
        ("python-RecursionError", "nest")}


def test_a_missing_python_module_is_no_bug():
    write_files("in", {"a": "a"})
    Path("run.py").write_text("import sys\nopen(sys.argv[1]).read()\nimport not_installed\n")
    assert "not_installed" in igor("triage", *FAST, PYTHON, "-S", "run.py", "@@", status=1).stderr


@pytest.mark.parametrize("compiler", [
    f"clang {ASAN}", f"gcc {ASAN}", "gcc -O1 -g -DWITHOUT_MEMORY"])
def test_a_32_bit_build_keeps_its_stacks(build, compiler):
    write_files("in", SHELVES)
    result = triage(*FAST, build(f"{compiler} -m32 launching/by_variable.c"), "@@")
    assert groups(result) == by_letter(SHELVES)
    assert {group["stack"][0]["function"] for group in result["groups"]} == {"visit", "label"}
