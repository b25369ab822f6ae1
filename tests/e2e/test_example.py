"""The main job on the example: its result, and what a maintainer does with it."""

import json
import os
import pty
import subprocess
from pathlib import Path

import pytest
from harness import ASAN, IGOR, QUICK, ROOT, by_name, group_of, igor, partition, triage


def bug_f(folder):
    Path("groups.tsv").write_text(igor("report", folder, "--format", "tsv").stdout)
    scores = igor("score", ROOT / "examples" / "labels.tsv", "groups.tsv", "--format", "json")
    return json.loads(scores.stdout)["bug-F"]


def test_the_groups_are_the_bugs(example):
    assert partition(by_name(example.result, "group")) == partition(example.labels)
    assert bug_f(example.out) == 100


@pytest.mark.parametrize("compiler", ["gcc", "AFL_QUIET=1 afl-clang-fast"])
def test_other_builds_agree_on_standard_input(example, build, compiler):
    target = build(f"{compiler} {ASAN} {ROOT}/examples/sprite.c")
    triage("--effort", 0, example.findings, "--", target)
    assert bug_f("igor-out") > 95


@pytest.mark.parametrize("method, groups", [("site", 6), ("stack:3", 12), ("stack:full", 38)])
def test_stack_methods_give_the_documented_counts(example, method, groups):
    result = triage("--method", method, "--effort", 0, example.findings, "--", example.target, "@@")
    assert len(result["groups"]) == groups
    assert bug_f("igor-out") < 90


def test_the_coverage_rule_splits_bugs(example):
    result = triage("--method", "coverage", "--effort", 0, example.findings, "--", example.target)
    assert len(result["groups"]) > 6


def test_the_published_method_groups_every_input(example):
    result = triage("--method", "igor", "--effort", 20, example.findings, "--", example.target)
    assert all(by_name(result, "group").values())
    assert 1 < len(result["groups"]) <= 38  # never more than the stacks


def test_workers_and_order_do_not_matter(example):
    files = sorted(example.crashes.glob("id*"), reverse=True)
    result = triage(*QUICK, "-j", 1, *files, "--", example.target, "@@")
    assert by_name(result, "group") == by_name(example.result, "group")


def test_each_reproducer_crashes_by_its_command(example):
    for group in example.result["groups"]:
        reproducer = group["reproducer"]
        assert reproducer["confirmed"] and reproducer["size"] <= reproducer["original_size"]
        assert group["stack"][0]["function"] in Path(reproducer["report"]).read_text()
        done = subprocess.run(reproducer["command"], shell=True, capture_output=True, text=True)
        assert "ERROR: AddressSanitizer" in done.stderr


def test_show_points_at_the_early_free(example):
    group = group_of(example, "dropped-frame")
    assert "parse_drop" in [each["frame"]["function"] for each in group["suspects"][:2]]
    text = igor("show", "-o", example.out, group["id"][:4]).stdout
    assert group["title"] in text and group["reproducer"]["command"] in text
    assert "parse_drop" in text


def test_sarif_has_a_result_a_group(example):
    sarif = json.loads(igor("report", example.out, "--format", "sarif").stdout)
    assert [result["partialFingerprints"]["igorGroup/v1"] for result in sarif["runs"][0]["results"]
            ] == [group["id"] for group in example.result["groups"]]


@pytest.mark.parametrize("no_color", ["", "1"])
def test_colour_is_for_terminals_that_want_it(example, no_color):
    ours, theirs = pty.openpty()
    subprocess.run([IGOR, "report", example.out], stdout=theirs, check=True,
                   env=os.environ | {"TERM": "xterm", "NO_COLOR": no_color})
    assert (b"\x1b[" in os.read(ours, 4096)) == (not no_color)
    assert "\x1b" not in igor("report", example.out).stdout


def test_verify_tells_the_fixed_inputs(example, patched):
    done = igor("verify", example.out, "--format", "tsv", "--", patched("glyph-index"), "@@",
                status=3)
    rows = [line.split("\t") for line in done.stdout.splitlines()[1:]]
    assert {Path(path).name: outcome for path, _, outcome in rows} == {
        name: "fixed" if bug == "glyph-index" else "same" for name, bug in example.labels.items()}


def test_verify_passes_once_all_is_fixed(example, patched):
    target = patched(*set(example.labels.values()))
    assert "6 of 6 bugs fixed" in igor("verify", example.out, "--", target, "@@").stdout


def test_a_partial_fix_is_called_two_bugs(example, patched):
    triage("--method", "site", "--effort", 0, example.findings, "--", example.target, "@@")
    text = igor("verify", "--", patched("glyph-index"), "@@", status=3).stdout
    assert text.count("partly fixed") == 1 and "evidence of two bugs" in text


def test_verify_sees_a_different_crash(example, build):
    Path("aborts.c").write_text('#include <stdio.h>\n#include <stdlib.h>\n'
                                'int main(int c, char **v) { fopen(v[1], "r"); abort(); }\n')
    target = build(f"gcc -g {Path('aborts.c').resolve()}")
    text = igor("verify", example.out, "--", target, "@@", status=3).stdout
    assert text.count("crashing differently") == 6
