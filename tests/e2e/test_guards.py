"""The forms that a guard takes, and when there is none."""

import re

import pytest
from harness import ASAN, ROOT, by_name, triage, write_files

SOURCE = (ROOT / "tests/targets/grouping/guards.c").read_text().splitlines()
CRASHES = {"i": lambda a, b: a <= b < a + 3, "s": lambda a, b: b > a, "r": lambda a, b: b == 0,
           "n": lambda a, b: a % 2 == 0 and b == 3}


@pytest.fixture(scope="module", params=["clang", "gcc"])
def guards(request, build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("guards")
    write_files(folder / "in", {
        f"{'crashes' if crashes(a, b) else 'queue'}/id:{bug}-{a}-{b}": bytes([ord(bug), a, b])
        for bug, crashes in CRASHES.items() for a in range(1, 9) for b in range(8)
        if bug != "i" or b < a + 3})
    target = build(f"{request.param} {ASAN} grouping/guards.c")
    result = triage("--effort", 5, folder / "in", "--", target, folder=folder / "out")
    groups = {group["id"]: group for group in result["groups"]}
    return {name[3]: groups[group] for name, group in by_name(result, "group").items()}


def test_an_index_is_compared_with_the_program_s_own_count(guards):
    """Each index that crashes is also one that passes, so no constant would do."""
    guard = guards["i"]["guard"]
    assert guard["stopped"] == guard["inputs"] and guard["passing_reached"] > 0
    assert "cells[row]" in SOURCE[guard["frame"]["line"] - 1]
    assert guard["condition"] == "row >= table->count" and not guard["learnt"]


@pytest.mark.parametrize("bug, words, line", [
    ("s", "fetch the pointer again", "grow(table, count);"),
    ("r", "Limit the depth", "descend(levels - step")])
def test_what_c_cannot_say_is_advice_and_no_guard(guards, bug, words, line):
    advice = guards[bug]["diagnosis"]["advice"]
    assert guards[bug]["guard"] is None and words in advice
    assert line in SOURCE[int(re.search(r"guards.c:(\d+)", advice)[1]) - 1]


def test_no_guard_is_offered_where_passing_runs_have_the_same_values(guards):
    assert guards["n"]["guard"] is None
