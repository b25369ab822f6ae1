"""The default method on bugs that stacks get wrong."""

import re

import pytest
from harness import ASAN, ROOT, by_name, partition, triage, write_causes

# Bug 8 is one routine with twelve careless callers, each of which may be a bug of its own.
BUGS = [bug for bug in range(22) if bug != 8]


def groups(target, *options):
    return by_name(triage("--effort", 10, *options, "in", "--", target), "group")


@pytest.mark.parametrize("compiler", ["clang", "gcc"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_each_bug_makes_a_group_of_its_own(build, compiler, level):
    labels = write_causes("in", BUGS, range(12))
    target = build(f"{compiler} {ASAN} {level} grouping/causes.c")
    assert partition(groups(target)) == partition(labels)


@pytest.mark.parametrize("bug", BUGS)
def test_one_bug_alone_is_one_group(causes, bug):
    write_causes("in", [bug], range(12))
    assert len(set(groups(causes).values())) == 1


def test_many_callers_are_not_joined_for_their_number(causes):
    write_causes("in", [8], range(12), [0])
    assert len(set(groups(causes).values())) == 12


def test_hundreds_of_stacks_are_one_group(causes):
    write_causes("in", [15], range(256), [0])
    [group] = triage("--effort", 10, "in", "--", causes)["groups"]
    assert group["stack_count"] == 256
    assert group["evidence"]["shared"] and group["evidence"]["confidence"]


def test_each_failed_test_is_named_though_one_routine_aborts(causes):
    write_causes("in", [19, 20])
    result = triage("--effort", 10, "in", "--", causes)
    source = (ROOT / "tests/targets/grouping/causes.c").read_text().splitlines()
    named = [re.search(r"the test in check_size \(causes.c:(\d+)", group["evidence"]["shared"][1])
             for group in result["groups"]]
    assert {source[int(match[1]) - 1].strip() for match in named} == {
        "if (width > 100)", "if (height > 100)"}


def test_one_input_is_seen_beside_a_thousand_under_its_stack(causes):
    labels = write_causes("in", [9], range(4), range(250)) | write_causes("in", [10], [0], [0])
    assert partition(groups(causes)) == partition(labels)


@pytest.mark.parametrize("bugs", [[3], [3, 8]])
def test_the_published_method_takes_one_or_two_inputs(causes, bugs):
    labels = write_causes("in", bugs, [0], [0])
    assert partition(groups(causes, "--method", "igor")) == partition(labels)
