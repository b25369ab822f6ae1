"""Diagnoses use the source's names and the run's values, whatever the compiler."""

import json
import re
import shutil
from pathlib import Path

import pytest
from harness import ROOT, group_of, igor, triage

INPUTS = {"global": b"g\x00\x66", "this": b"t\x00x", "signed": b"s\xfdx", "null": b"nxx",
          "parameter": b"p\x00\x00", "frame": b"f\x06x"}
EXPECTED = {
    "global": r"`position` is 102 at .*, but `curve` has 200 bytes: the read .* `position` comes "
              r"from bytes 1 to 2 of the reproducer",
    "this": r"`(canvas\.)?width` is 0 at .* comes from byte 1 of",
    "signed": r"`glyphs\[1\]\.shift` is -3 at names.cc:79, but .* 16 bytes.* reaches offset -3\.",
    "null": r"`missing` is NULL at",
    # Two numbers that lie side by side are not one.
    "parameter": r"`input\[([12])\]` is 0 at .* comes from byte \1 of",
    "frame": r"`bytes\[0\]` is 6 at "}


@pytest.mark.parametrize("compiler", ["g++ -O0", "g++ -O2", "clang++ -O0", "clang++ -O2"])
def test_each_kind_of_variable_is_named(build, compiler):
    target = build(f"{compiler} -g -fsanitize=address grouping/names.cc")
    Path("in").mkdir()
    for name, content in INPUTS.items():
        Path("in", name).write_bytes(content)
    groups = {Path(group["inputs"][0]).name: group
              for group in triage("--effort", 0, "in", "--", target)["groups"]}
    texts = {name: group["diagnosis"]["text"] for name, group in groups.items()}
    for name, pattern in EXPECTED.items():
        assert re.search(pattern, texts[name])
    if compiler != "g++ -O2":  # its debug information has no place for the array
        assert "but `counts` has 24 bytes" in texts["frame"]
    assert "pointer" not in texts["this"]
    assert groups["global"]["reproducer"]["fields"] == [{"offset": 1, "length": 2, "value": 102}]


def test_an_access_has_the_line_of_its_check_and_not_of_gccs_report(build, example):
    target = build(f"gcc -O2 -g -fsanitize=address {ROOT}/examples/sprite.c")
    Path("in").mkdir()
    shutil.copy(group_of(example, "palette-index")["reproducer"]["path"], "in/one")
    [group] = triage("--effort", 0, "in", "--", target, "@@")["groups"]
    assert "the read at sprite.c:45 (`return p[0] | p[1] << 8;`)" in group["diagnosis"]["text"]


def test_the_list_has_every_diagnosis(example):
    text = " ".join(igor("report", example.out).stdout.split())
    for group in example.result["groups"]:
        assert f"{group['id']} {group['title']} {group['diagnosis']['text']}" in text


def test_the_dump_marks_a_field_with_its_value(example):
    group = group_of(example, "palette-index")
    field = group["reproducer"]["fields"][0]
    lines = igor("show", "-o", example.out, group["id"]).stdout.splitlines()
    assert " " * (12 + 3 * (field["offset"] % 16)) + f"== read as {field['value']}" in lines


def test_a_code_flow_has_names_and_values(example):
    group = group_of(example, "palette-index")
    sarif = json.loads(igor("report", example.out, "--format", "sarif").stdout)
    flow = sarif["runs"][0]["results"][example.result["groups"].index(group)]["codeFlows"][0]
    assert f"number: loaded `index` = {group['reproducer']['fields'][0]['value']}" in [
        step["location"]["message"]["text"] for step in flow["threadFlows"][0]["locations"]]
