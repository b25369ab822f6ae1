"""Leaks are grouped by where their last reference was lost."""

import pytest
from harness import ASAN, by_name, igor, partition, triage, write_files

BUGS = "abcdefghijklmnop"


def run(target, bugs, ways="012", effort=0):
    write_files("in", {bug + way: bug + way for bug in bugs for way in ways})
    return triage("--effort", effort, "in", "--", target, "@@")


def group_of(result, name):
    return next(g for g in result["groups"] if g["id"] == by_name(result, "group")[name])


def is_by_letter(result):
    groups = by_name(result, "group")
    return all(groups.values()) and partition(groups) == partition({n: n[0] for n in groups})


@pytest.mark.parametrize("compiler, ways", [(f"clang {ASAN}", "02"),
                                            ("gcc -O0 -g -w -fsanitize=address", "12")])
def test_each_loss_is_one_group(build, compiler, ways):
    result = run(build(f"{compiler} kinds/leaks.c"), BUGS, ways)
    assert is_by_letter(result)
    for bug, function, words in [("a", "two_exits", "(`if (is('a'))`) chooses"),
                                 ("c", "overwrite", "(`title = NULL;`)"),
                                 ("d", "destroy", "a block that is freed at"),
                                 ("f", "one_label", "after the clean-up at"),
                                 ("n", "ignore_result", "(`new_any();`)")]:
        group = group_of(result, bug + "2")
        assert group["title"].startswith(f"memory-leak in {function}")
        assert words in group["diagnosis"]["text"]


def test_a_leak_in_every_run_hides_nothing(build):
    result = run(build(f"clang {ASAN} -DALWAYS kinds/leaks.c"), "abxz")
    assert is_by_letter(result)
    assert group_of(result, "z0")["title"] == "memory-leak in set_up"
    assert group_of(result, "x0")["kind"] == "null-dereference"


def test_a_reproducer_keeps_its_loss_and_a_fix_is_verified(build):
    result = run(build(f"clang {ASAN} kinds/leaks.c"), "ab", "0", effort=8)
    assert "is('b')" in group_of(result, "b0")["diagnosis"]["text"]
    fixed = build(f"clang {ASAN} -DFIX=97 kinds/leaks.c")
    lines = igor("verify", "--", fixed, "@@", status=3).stdout.splitlines()
    for name, fate in [("a0", "fixed"), ("b0", "still crashing")]:
        assert any(group_of(result, name)["id"] in line and fate in line for line in lines)
