"""The target is run as its fuzzer ran it, and a run counts only if it took its input."""

import os
import resource
import signal
import subprocess
from pathlib import Path

import pytest
from harness import ASAN, IGOR, by_name, igor, start_igor, triage, wait_until, write_files

FAST = ("--effort", 0)


@pytest.fixture(scope="session")
def tool(build):
    return build("gcc -g -w fuzzers/tool.c")


@pytest.fixture(scope="session")
def libfuzzer(build):
    return build(f"clang {ASAN} -fsanitize=fuzzer fuzzers/entry.c")


@pytest.fixture(scope="session")
def afl_driver(build):
    return build(f"AFL_QUIET=1 afl-clang-fast {ASAN} -fsanitize=fuzzer fuzzers/entry.c")


def run(inputs, *command, options=(), **more):
    """Triages inputs that are named after their content."""
    write_files("in", {text or "empty": text for text in inputs})
    return triage(*FAST, *options, "in", "--", *command, **more)


def outcomes(result):
    return by_name(result, "outcome")


def paste(group):
    os.makedirs("elsewhere", exist_ok=True)
    return subprocess.run(["bash", "-c", group["reproducer"]["command"]], cwd="elsewhere",
                          capture_output=True, text=True)


def failure(*command):
    """What igor says of a target that cannot run."""
    write_files("in", {"A": "A"})
    return igor("triage", *FAST, "in", "--", *command, status=1).stderr


@pytest.mark.parametrize("words", [(), ("-1000",), ("-",), ("@@",)])
def test_afls_driver_gets_a_path(afl_driver, words):
    result = run(["Null", "X", "fine"], afl_driver, *words)
    assert outcomes(result) == {"Null": "crash", "X": "passed", "fine": "passed"}
    assert "SEGV" in paste(result["groups"][0]).stderr


@pytest.mark.parametrize("launcher", [(), ("env", "A=1", "nice")])
def test_a_libfuzzer_command_is_taken_as_it_was_fuzzed(libfuzzer, launcher):
    write_files("corpus", {"seed": "X"})
    result = run(["Null", "Leak", "fine"], *launcher, libfuzzer, "-max_len=2", "-dict=gone",
                 "-jobs=2", "-fork=2", "-runs=1000", "corpus", "-artifact_prefix=gone/",
                 "-close_fd_mask=3", "-detect_leaks=0", "corpus/seed", "gone", "--own=1")
    assert outcomes(result) == {"Null": "crash", "Leak": "passed", "fine": "passed"}
    [group] = result["groups"]
    assert "--own=1" in group["reproducer"]["command"]
    assert "SEGV" in paste(group).stderr
    assert os.listdir("corpus") == ["seed"]
    assert sorted(os.listdir()) == ["corpus", "elsewhere", "igor-out", "in"]


def test_the_input_comes_before_the_words_that_libfuzzer_ignores(libfuzzer):
    result = run(["Null", "fine"], libfuzzer, "-ignore_remaining_args=1", "own")
    assert outcomes(result) == {"Null": "crash", "fine": "passed"}
    assert result["groups"][0]["reproducer"]["command"].endswith("-ignore_remaining_args=1 own")


@pytest.mark.parametrize("launcher", [(), ("nice",)])
def test_exit_under_libfuzzer_is_a_crash_at_its_place(libfuzzer, launcher):
    result = run(["X1", "X2", "Z1", "fine"], *launcher, libfuzzer)
    assert outcomes(result) == {"X1": "crash", "X2": "crash", "Z1": "crash", "fine": "passed"}
    groups = by_name(result, "group")
    assert groups["X1"] == groups["X2"] != groups["Z1"]
    assert all("fuzz target exited" in paste(group).stderr for group in result["groups"])


def test_two_tests_on_one_line_are_two_bugs(build):
    Path("line.c").write_text(
        "#include <stdlib.h>\nvoid a(void) { exit(1); }\nvoid b(void) { exit(2); }\n"
        "int LLVMFuzzerTestOneInput(const char *data, size_t size)\n"
        "{ if (size && *data == 'A') a(); if (size && *data == 'B') b(); return 0; }\n")
    target = build(f"clang -g -fsanitize=fuzzer,address {Path('line.c').resolve()}")
    assert len(run(["A", "B"], target)["groups"]) == 2


def test_an_allocation_may_fail_only_where_the_fuzzer_let_it(afl_driver, libfuzzer):
    result = run(["Much", "Null"], afl_driver)
    assert outcomes(result)["Much"] == "crash"
    assert all("SEGV" in paste(group).stderr for group in result["groups"])
    assert outcomes(run([], libfuzzer, folder="other"))["Much"] == "oom"


def test_a_global_may_be_defined_twice_unless_the_user_objects(build):
    flags = f"{ASAN} -fno-common"
    library = build(f"gcc {flags} -shared -fPIC fuzzers/twice.c")
    target = build(f"gcc {flags} fuzzers/tool.c -Wl,--no-as-needed {library}")
    result = run(["A", "fine"], target, "file", "@@")
    assert outcomes(result) == {"A": "crash", "fine": "passed"}
    assert "SEGV" in paste(result["groups"][0]).stderr
    done = igor("triage", *FAST, "-o", "strict", "in", "--", target, "file", "@@", status=1,
                env={**os.environ, "ASAN_OPTIONS": "detect_odr_violation=2"})
    assert "odr-violation" in done.stderr


@pytest.mark.parametrize("words", [("file",), ("file", "@@")])
def test_a_fixed_path_is_borrowed_and_given_back(tool, words):
    write_files(".", {"job.txt": "the user's"})
    result = run(["A1", "A2", "fine"], tool, *words, options=("--input-file", "job.txt", "-j", 4))
    assert outcomes(result) == {"A1": "crash", "A2": "crash", "fine": "passed"}
    assert Path("job.txt").read_text() == "the user's"
    assert sorted(os.listdir()) == ["igor-out", "in", "job.txt"]
    assert paste(result["groups"][0]).returncode in (-signal.SIGSEGV, 128 + signal.SIGSEGV)


def test_a_fixed_path_has_one_user_and_survives_a_kill(tool):
    write_files(".", {"job.txt": "the user's", "in/A": "A"})
    words = ("triage", "in", "--input-file", "job.txt", "--timeout", "100s")
    first = start_igor(*words, "--unconfined", "--", "sh", "-c", "touch started; sleep 100")
    wait_until(Path("started").exists)
    assert "another igor" in igor(*words, "-o", "other", "--", tool, "file", status=1).stderr
    first.kill()
    first.wait()
    wait_until(lambda: not Path("job.txt.igor-saved").exists())
    assert Path("job.txt").read_text() == "the user's"


def test_a_recorded_sequence_is_explained(afl_driver):
    write_files("in", {"RECORD:000000,cnt:000000": "fine", "id:000000": "Null"})
    assert "in sequence" in igor("triage", *FAST, "in", "--", afl_driver).stderr


def test_a_run_finds_nothing_that_another_left(tool):
    result = run(["A1", "A2", "A3", "fine"], tool, "litters", "@@", options=("-j", 1))
    assert outcomes(result) == {"A1": "crash", "A2": "crash", "A3": "crash", "fine": "passed"}


def test_the_pasted_command_stops_at_undefined_behavior(build):
    target = build("clang -g -w -fsanitize=undefined fuzzers/tool.c")
    done = paste(run(["U"], target, "option", "--file=@@")["groups"][0])
    assert done.returncode and "signed integer overflow" in done.stderr


@pytest.mark.parametrize("words", [("config", "@@"), ("stdin",)])
def test_the_pasted_command_finds_relative_paths(tool, words):
    write_files(".", {"tool.conf": ""})
    os.symlink(tool, "my tool")
    [group] = run(["A"], "./my tool", *words)["groups"]
    assert paste(group).returncode in (-signal.SIGSEGV, 128 + signal.SIGSEGV)
    assert "OPTIONS" not in group["reproducer"]["command"]


@pytest.mark.parametrize("words", [("stdin",), ("maps",), ("file", "@@"), ("file", "/dev/stdin")])
def test_an_input_that_was_taken_passes_with_any_status(tool, words):
    inputs = ["A", "Refused", "fine"] + [""] * (words != ("maps",))
    assert sorted(outcomes(run(inputs, tool, *words)).values()) == (
        ["crash"] + ["passed"] * (len(inputs) - 1))


def test_an_input_that_is_turned_down_by_its_size_passes(tool):
    assert outcomes(run(["A", "", "A long one"], tool, "sized", "@@")) == {
        "A": "passed", "empty": "passed", "A long one": "crash"}


@pytest.mark.parametrize("words, last_words", [
    ((), "usage: tool"), (("config", "@@"), "tool.conf is missing"),
    (("config-aborts", "@@"), "tool.conf is missing")])
def test_a_target_that_gives_up_before_its_input_has_not_passed(tool, words, last_words):
    assert last_words in failure(tool, *words)


@pytest.mark.parametrize("flags", ["", "-static"])
def test_a_build_that_cannot_run_verifies_nothing(build, tool, flags):
    run(["A"], tool, "file", "@@")
    target = build(f"gcc -g -w {flags} fuzzers/tool.c")
    for command in ((target, "config", "@@"), (target, "config-aborts", "@@"),
                    ("sh", "-c", "cat @@ | ./gone")):
        done = subprocess.run([IGOR, "verify", "--", *command], capture_output=True, text=True)
        assert done.returncode and "not verified" in done.stdout + done.stderr


def test_a_copy_that_cannot_be_written_is_an_error(libfuzzer):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
    write_files("in", {"Null": "Null"})
    done = igor("triage", *FAST, "in", "--", libfuzzer, status=1, preexec_fn=limit_files)
    assert "File too large" in done.stderr
    assert outcomes(run([], libfuzzer)) == {"Null": "crash"}
