"""Folders as fuzzers and people leave them."""

import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from harness import ASAN, by_name, igor, triage, write_cases, write_files

LAYOUTS = {
    "AFL++": (
        ["a/crashes/id:000000,sig:06", "b/crashes/id:000000,sig:06",
         "a/crashes.2026-01-02-03:04:05/id:000000,sig:11"],
        ["a/crashes/README.txt", "a/queue/id:000000", "a/queue/.state/x", "a/fuzzer_stats",
         "a/plot_data", "a/hangs/id:000000", "b/fuzzer_stats", "b/.cur_input"]),
    "libFuzzer": (["crash-1a", "leak-2b", "timeout-3c", "oom-4d"], ["fuzz-0.log", "corpus/5e"]),
    "honggfuzz": (["SIGSEGV.PC.55.STACK.1b.CODE.1.ADDR.0.INSTR.mov____(%rax),%eax.fuzz"],
                  ["HONGGFUZZ.REPORT.TXT", "6f.00000004.honggfuzz.cov"]),
    "LibAFL": (["7a"], [".7a.metadata", ".7a.lafl_lock", ".7a"]),
}


def is_corpus(name):
    return re.search(r"(queue|corpus)/[^.]|\.cov$", name)


def paths(result):
    return sorted(item["path"] for item in result["inputs"])


@pytest.mark.parametrize("fuzzer", LAYOUTS)
def test_only_the_findings_are_inputs(bugs, fuzzer):
    inputs, others = LAYOUTS[fuzzer]
    write_files("in", dict.fromkeys(inputs, "null_read") | {
        name: "harmless" if is_corpus(name) else "divide" for name in others})
    result = triage("--effort", 0, "in", "--", bugs, "@@")
    assert paths(result) == sorted(f"in/{name}" for name in inputs)
    assert [group["input_count"] for group in result["groups"]] == [len(inputs)]


@pytest.mark.parametrize("out", ["in", "in/out", "in/crashes", "in/queue/out", "."])
def test_a_triage_does_not_read_its_own_output(bugs, out):
    write_cases("in/crashes", "null_read")
    triage("--effort", 0, "in", "--", bugs, "@@", folder=out)
    write_cases("in/crashes", "divide")
    result = triage("--effort", 0, "in", "--", bugs, "@@", folder=out)
    assert paths(result) == ["in/crashes/divide", "in/crashes/null_read"]


def test_another_output_folder_is_read_only_where_it_is_named(bugs):
    write_cases("earlier", "divide")
    [group] = triage("--effort", 0, "earlier", "--", bugs, "@@", folder="old")["groups"]
    igor("triage", "--shard", "1/1", "-o", "in", "earlier", "--", bugs, "@@")
    write_files("old", {"side/1a": "divide", "igor.db-journal": ""})
    write_files("in", {"new": "null_read", "groups.d/report.html": "null_read"})
    reproducer = group["reproducer"]["path"]
    for number, path in enumerate(["old", "old/groups", "old/side", "old/igor.db", reproducer]):
        os.symlink(Path(path).resolve(), f"in/link-{number}")
    own = ["in/groups.d/report.html", "in/new"]
    assert paths(triage("--effort", 0, "in", "old", "old/groups", "--", bugs, "@@")) == own
    assert paths(triage("--effort", 0, reproducer, "old/side", "--", bugs, "@@")) == own + [
        reproducer, "old/side/1a"]


def test_output_is_no_passing_input(bugs):
    write_cases("in", "null_read")
    write_files("good", {"one": "harmless"})
    triage("--effort", 0, "in", "--", bugs, "@@", folder="good/out")
    triage("--effort", 0, "in", "--", bugs, "@@", folder="good")
    triage("--effort", 0, "--passing", "good", "in", "--", bugs, "@@")
    with closing(sqlite3.connect("igor-out/igor.db")) as store:
        assert store.execute("SELECT bytes FROM passing").fetchall() == [(b"harmless",)]


def test_the_recorded_command_is_suggested_and_not_run():
    write_files("in/default", {"crashes/id:0": "x", "fuzzer_stats": "", "cmdline": "touch\nran\n"})
    assert "touch ran" in igor("triage", "in", status=2).stderr
    assert not Path("ran").exists()


def test_bad_files_affect_only_themselves(bugs):
    write_files("in", {"good": "null_read", "empty": "", "huge": ""})
    os.truncate("in/huge", 1 << 30)
    os.mkfifo("in/fifo")
    os.symlink("loop", "in/loop")
    os.symlink("nowhere", "in/dangling")
    os.symlink(".", "in/again")
    result = triage("--effort", 0, "in", "--", bugs, "@@")
    assert by_name(result, "outcome") == {"good": "crash", "empty": "passed"} | dict.fromkeys(
        ["huge", "fifo", "loop", "dangling"], "error")
    assert "limit" in by_name(result, "problem")["huge"]


def test_hostile_names_stay_inert(bugs):
    name = "-a\tb\r\nc\\d\x1b[31m$(touch ran)<b>|\udcff"
    write_files("in", {name: "null_read"})
    done = igor("triage", "--effort", 0, "in", "--", bugs, "@@")
    escaped = name.replace("\\", "\\\\").replace("\t", "\\t").replace("\n", "\\n")
    escaped = escaped.replace("\r", r"\x0d").replace("\x1b", r"\x1b").replace("\udcff", r"\xff")
    assert igor("report", "--format", "tsv").stdout.split("\n")[1].split("\t")[0] == f"in/{escaped}"
    for text in [done.stdout, done.stderr] + [igor("report", "--format", each).stdout for each in (
            "text", "json", "markdown", "html", "sarif")]:
        assert "\x1b" not in text and "\udcff" not in text
    assert not Path("ran").exists()


def test_a_suffix_serves_a_target_that_needs_one(build):
    Path("picky.c").write_text(
        "#include <string.h>\n"
        'int main(int c, char **v) { return strstr(v[1], ".png") ? *(volatile int *)0 : 0; }\n')
    target = build(f"gcc {ASAN} {Path('picky.c').resolve()}")
    write_cases("in", "any")
    assert "--suffix" in igor("triage", "in", "--", target, "@@", status=1).stderr
    [group] = triage("--suffix", ".png", "in", "--", target, "@@")["groups"]
    assert ".png" in group["reproducer"]["command"]
