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
    assert group["title"].endswith("freed in parse_drop")


@pytest.mark.parametrize("bug, line, condition", [
    ("missing-frame", "const struct frame *frame = sheet->frames[id];", "frame == NULL"),
    ("zero-rate", "/ rate", "rate == 0")])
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
    assert text.index("is NULL") < text.index("not a reviewed fix") < text.index("#5")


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


def told_line(remark):
    source = (ROOT / "tests/targets/cases/told.c").read_text().splitlines()
    return next(number for number, line in enumerate(source, 1) if f"/* {remark} */" in line)


@pytest.fixture(scope="module", params=["gcc -O0", "clang -O0", "gcc -O1", "clang -O1"])
def told(request, build, tmp_path_factory):
    """The groups of told.c, by their inputs' names."""
    folder = tmp_path_factory.mktemp("told")
    (folder / "in").mkdir()
    for name, data in {"signed": b"s\xfe", "one off": b"o\7\7", "cut": b"w\x80\3",
                       "moved": b"m\1", "assert": b"a\x09\4", "failed": b"f\x21"}.items():
        (folder / "in" / name).write_bytes(data)
    target = build(f"{request.param} -g -w -fsanitize=address cases/told.c")
    igor("triage", "--effort", 0, "-o", folder / "out", folder / "in", "--", target)
    groups = json.loads(igor("report", folder / "out", "--format", "json").stdout)["groups"]
    return {Path(group["inputs"][0]).name: group for group in groups}


def test_a_negative_number_is_told_as_one(told):
    text = told["signed"]["diagnosis"]["text"]
    assert re.search(rf"The test at told.c:{told_line('signed')}\b.* lets -2 through", text)


def test_the_test_that_was_too_weak_is_named(told):
    text = told["one off"]["diagnosis"]["text"]
    assert re.search(rf"The test at told.c:{told_line('one off')}\b.* lets 7 through", text)
    assert "but the last index is 6" in text


def test_a_diagnosis_opens_with_what_went_wrong_first(told):
    group = told["cut"]
    found = re.match(r"First, a block's size wraps around at told.c:(\d+)",
                     group["diagnosis"]["text"])
    line = int(found[1])
    assert line - told_line("cut") in (0, 1)  # an optimizer cuts it only at the call
    assert group["suspects"][0]["frame"]["line"] == line
    assert re.search(r"32771 \* 2 becomes 6 in (the )?16 bits", group["diagnosis"]["text"])


def test_both_operands_of_a_failed_assertion_are_given(told):
    values = re.findall(r"`[^`]+` is (\d+) at", told["assert"]["diagnosis"]["text"])
    assert sorted(values) == ["4", "9"]


def test_a_failed_call_is_told_with_the_test_that_failed_it(told):
    text = told["failed"]["diagnosis"]["text"]
    assert f"gives it after the test at told.c:{told_line('refused')}" in text


def test_a_pointer_that_was_brought_up_to_date_is_not_called_stale(told):
    assert "`line`" not in told["moved"]["diagnosis"]["text"]


@pytest.mark.parametrize("compiler", ["gcc -O1", "clang -O1", "gcc -O0"])
def test_a_value_in_a_shared_reader_is_told_with_its_caller(example, build, compiler):
    target = build(f"{compiler} -g -fsanitize=address {ROOT / 'examples' / 'sprite.c'}")
    crash = group_of(example, "zero-rate")["reproducer"]["path"]
    [group] = triage("--passing", example.findings / "default" / "queue", crash, "--", target,
                     "@@")["groups"]
    text = group["diagnosis"]["text"]
    assert "in->at" not in text
    for sentence in text.split(". "):
        if f"sprite.c:{line_of('*byte = *in->at++')}" in sentence:
            assert f"in the call at sprite.c:{line_of('take_byte(in, &rate)')}" in sentence
    assert f"sprite.c:{line_of('take_byte(in, &rate)')}" in text


def test_code_that_has_no_line_is_not_given_that_of_its_neighbour(build):
    target = build(f"clang -O2 -g -fsanitize=address {ROOT / 'tests/targets/cases/merged_free.c'}")
    Path("input").write_text("a")
    [group] = triage("input", "--", target)["groups"]
    assert re.search(r"freed or moved near merged_free.c:\d+[.,]", group["diagnosis"]["text"])
