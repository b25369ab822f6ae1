"""The lines where igor expects the fix."""

from itertools import combinations

import pytest
from harness import ASAN, ROOT, triage, write_cases

SOURCE = (ROOT / "tests" / "targets" / "runner" / "suspects.c").read_text().splitlines()
CASES = ("nest", "grow", "index")


def line_of(mark):
    [line] = [number for number, source in enumerate(SOURCE, 1) if f"/* {mark} */" in source]
    return line


@pytest.fixture(scope="module", params=["clang", "gcc"])
def suspects(request, build, tmp_path_factory):
    """Those of each case."""
    folder = tmp_path_factory.mktemp("suspects")
    result = triage("--effort", 0, write_cases(folder / "in", *CASES), "--",
                    build(f"{request.param} {ASAN} runner/suspects.c"), folder=folder / "out")
    groups = {group["id"]: group["suspects"] for group in result["groups"]}
    return {item["path"].rsplit("/", 1)[1]: groups[item["group"]] for item in result["inputs"]}


@pytest.mark.parametrize("case, mark, reason", [
    ("nest", "entry", "enters this function"),
    ("nest", "recursive call", "part of the recursion"),
    ("grow", "taken", "takes the pointer"),
    ("grow", "moved", "freed or moved"),
    ("index", "stored", "stores the value")])
def test_a_line_is_among_the_first_three_for_its_part(suspects, case, mark, reason):
    reasons = {each["frame"]["line"]: each["reason"] for each in suspects[case][:3]}
    assert reason in reasons[line_of(mark)]


@pytest.mark.parametrize("case", CASES)
def test_suspects_lie_apart_and_share_the_score(suspects, case):
    scores = [each["score"] for each in suspects[case]]
    assert scores == sorted(scores, reverse=True) and 0.5 < sum(scores) < 1.05
    for one, other in combinations(suspects[case], 2):
        assert abs(one["frame"]["line"] - other["frame"]["line"]) > 3
