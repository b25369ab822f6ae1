"""Builds by newer compilers, and builds that leave igor less to go on."""

import pytest
from harness import ROOT, by_name, igor, needs_clang_19, partition, triage, write_files

HIDDEN = "gcc -g -fsanitize=address -static-libasan toolchains/owners.c"


def triage_owners(target):
    write_files("in", {name: name for name in "a3 a4 b7 b8 c3 c4 d7 d8".split()})
    return triage("--effort", 0, "in", "--", target, "@@")


# The linker drops the functions that describe an error, as it does for rustc.
@pytest.mark.parametrize("flags", ["", "-Wl,--gc-sections"])
def test_a_sanitizer_need_not_export_its_hooks(build, flags):
    result = triage_owners(build(f"{HIDDEN} {flags}"))
    groups = by_name(result, "group")
    assert partition(groups) == partition({name: name[0] for name in groups})
    assert "a block of 6 bytes" in " ".join(igor("show", groups["b7"]).stdout.split())
    assert result["notes"] == []


def test_a_stripped_sanitizer_is_noted(build):
    result = triage_owners(build(f"{HIDDEN} -s"))
    assert "symbols stripped" in result["notes"][0]
    assert [group["evidence"]["confidence"] for group in result["groups"]] == ["low"] * 4


@pytest.mark.parametrize("command, words", [
    ("clang -O1", "no debug information"), ("clang -O1 -gline-tables-only", "only line tables"),
    ("gcc -O1 -g1", "only line tables"), ("gcc -O1 -g -flto", None)])
def test_a_lack_of_debug_information_is_noted(build, command, words):
    write_files("in", {"null": "z"})
    target = build(f"{command} toolchains/owners.c")
    notes = triage("--effort", 0, "in", "--", target, "@@")["notes"]
    assert [words in note for note in notes] == ([True] if words else [])


@needs_clang_19
@pytest.mark.parametrize("flags", ["-g", "-g -flto", "-gline-tables-only"])
def test_the_example_keeps_its_groups_under_clang_19(build, example, flags):
    labels = dict(list(example.labels.items())[::6])
    write_files("in", {name: (example.crashes / name).read_bytes() for name in labels})
    target = build(f"clang-19 -O2 -fsanitize=address {flags} {ROOT}/examples/sprite.c")
    result = triage("--effort", 0, "in", "--", target, "@@")
    assert len(result["groups"]) == 6 and partition(by_name(result, "group")) == partition(labels)
