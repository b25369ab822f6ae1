"""What UBSan, MSan and TSan find is grouped by its cause."""

import pytest
from harness import by_name, needs_clang_19, partition, triage, write_files

UNDEFINED = {
    "depth": [b"D\x28m\0", b"D\x30s\0", b"D\x1fp\0", b"G\x01D\x63p\0"],
    "gain": [b"G\x28g\1", b"G\x50g\1"],
    "bias": [b"B\x28g\0", b"B\x50g\0"],
    "area": [b"R\xf0C\x01a\0", b"R\x01C\xf0a\0", b"R\x20C\x30a\0"],
    "tag": [b"t\x80", b"u\x90"],
    "seven-bits": [b"i\xf0", b"i\0i\xf0"],
    "six-bits": [b"j\xf0", b"j\xc0"],
    "thrice": [b"x\xf1", b"x\xe1"],
    "fivefold": [b"y\xf0", b"y\xe0"],
}
UNWRITTEN = {
    "pencil": [b"P\1d\0", b"P\2c\0", b"P\1C\3d\0"],
    "brush": [b"B\1d\0", b"B\2c\0", b"B\1C\3c\0"],
    "ramp": [b"R\x05s\0", b"R\x14e\0", b"R\x09l\0"],
    "flat": [b"F\x05s\0", b"F\x14e\0", b"F\x09l\0"],
    "width": [b"w\1", b"w\2"],
    "height": [b"h\1", b"h\x70"],
    "ramp-name": [b"n\x03", b"n\x13"],
    "flat-name": [b"o\x03", b"o\x13"],
}
RACES = {"count": [b"p\0", b"p\1", b"r\0", b"r\1"], "peek": [b"k\0", b"k\1"],
         "test": [b"t\0", b"t\1"]}


def groups_of(target, bugs):
    """Triages the bugs' inputs, checks that each bug is a group, and returns those by bug."""
    inputs = {f"{bug}.{i}": data for bug in bugs for i, data in enumerate(bugs[bug])}
    result = triage("--effort", 0, write_files("in", inputs), "--", target, "@@")
    ids = by_name(result, "group")
    assert all(ids.values())
    assert partition(ids) == partition({name: name.split(".")[0] for name in inputs})
    return {bug: next(group for group in result["groups"] if group["id"] == ids[f"{bug}.0"])
            for bug in bugs}


@pytest.mark.parametrize("compiler", ["clang++ -x c++ -O1", "gcc -O2"])
def test_undefined_operations_go_by_their_field(build, compiler):
    groups = groups_of(build(f"{compiler} -g -fsanitize=undefined kinds/undefined.c"), UNDEFINED)
    assert groups["thrice"]["stack"][0]["function"] == "thrice"
    assert groups["fivefold"]["stack"][0]["function"] == "fivefold"
    assert "read at undefined.c:51" in groups["gain"]["diagnosis"]["text"]


@pytest.mark.parametrize("compiler", [
    "clang -O0", "clang -O1 -fsanitize-memory-track-origins=2",
    pytest.param("clang-19 -O1 -fsanitize-memory-track-origins=2", marks=needs_clang_19)])
def test_unwritten_memory_goes_by_allocation_and_writer(build, compiler):
    groups = groups_of(build(f"{compiler} -g -fsanitize=memory kinds/unwritten.c"), UNWRITTEN)
    assert "offset 8 of a block of 16 bytes" in groups["pencil"]["diagnosis"]["text"]
    assert "unwritten.c:49 writes other parts" in groups["flat"]["diagnosis"]["text"]


@pytest.mark.parametrize("compiler", ["clang", "gcc"])
def test_races_go_by_both_accesses(build, compiler):
    groups = groups_of(build(f"{compiler} -O1 -g -fsanitize=thread -pthread kinds/races.c"), RACES)
    assert groups["count"]["stack"][0]["function"] == "count"
    assert "The first holds no mutex" in groups["peek"]["diagnosis"]["text"]
