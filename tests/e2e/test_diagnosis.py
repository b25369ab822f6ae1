"""What igor says is wrong, and the guard that it offers."""

import json
import re
from pathlib import Path

import pytest
from harness import ROOT, group_of, igor, triage, write_causes

SOURCE = (ROOT / "examples" / "sprite.c").read_text().splitlines()


def line_of(text):
    [line] = [number for number, source in enumerate(SOURCE, 1) if text in source]
    return line


def test_an_index_is_named_with_the_byte_that_it_comes_from(example):
    group = group_of(example, "palette-index")
    found = re.search(r"`index` is (\d+) at .* byte (\d+) of the reproducer",
                      group["diagnosis"]["text"])
    value, offset = map(int, found.groups())
    assert Path(group["reproducer"]["path"]).read_bytes()[offset] == value
    assert {"offset": offset, "length": 1, "value": value} in group["reproducer"]["fields"]


def test_a_lifetime_tells_the_free_and_the_later_use(example):
    group = group_of(example, "dropped-frame")
    freed, used = group["free_stack"][0]["line"], group["stack"][0]["line"]
    assert re.search(rf"freed or moved at sprite.c:{freed}\b.* afterwards at sprite.c:{used}\b",
                     group["diagnosis"]["text"])
    assert group["title"].endswith("caused in parse_drop")


@pytest.mark.parametrize("bug, line, condition", [
    ("missing-frame", "const struct frame *frame = sheet->frames[id];", "frame == NULL"),
    ("zero-rate", "&rate", "== 0")])
def test_a_guard_stands_in_the_function_at_fault(example, bug, line, condition):
    group = group_of(example, bug)
    guard = group["guard"]
    assert guard["frame"]["line"] == line_of(line) and guard["condition"].endswith(condition)
    assert guard["stopped"] == guard["inputs"] == min(group["input_count"], 64)
    assert guard["passing"] >= guard["passing_reached"] > guard["passing_stopped"] == 0


@pytest.mark.parametrize("kind", ["text", "markdown"])
def test_show_gives_the_diagnosis_before_the_stack(example, kind):
    group = group_of(example, "missing-frame")
    text = " ".join(igor("show", "-o", example.out, "--format", kind, group["id"]).stdout.split())
    assert text.index("is NULL") < text.index("not a reviewed fix") < text.index("main")


def test_sarif_has_the_chain_as_a_code_flow(example):
    group = group_of(example, "palette-index")
    sarif = json.loads(igor("report", example.out, "--format", "sarif").stdout)
    result = sarif["runs"][0]["results"][example.result["groups"].index(group)]
    steps = result["codeFlows"][0]["threadFlows"][0]["locations"]
    assert [step["location"]["physicalLocation"]["region"]["startLine"] for step in steps
            ] == [step["frame"]["line"] for step in group["diagnosis"]["steps"]] != []


def test_no_two_groups_share_a_title(causes):
    write_causes("in", [8], range(12), [0])
    groups = triage("--effort", 0, "in", "--", causes)["groups"]
    assert len({group["title"] for group in groups}) == 12
