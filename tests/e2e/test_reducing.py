"""Small reproducers that keep their bug."""

import random
from pathlib import Path

import pytest
from harness import ASAN, igor, triage, write_files

HEADER, DIVISION = b"\x89REC\r\n\x1a", b"D\2\7\7"


def reduce(target, content, *options):
    write_files("in", {"one": content})
    igor("reduce", *options, "-o", "small", "in", "--", target, "@@")
    return Path("small/one").read_bytes()


def lists(count, chance):
    sizes = [chance.randrange(3, 30) for _ in range(count)]
    return b"".join(bytes([chance.randrange(128, 256) & ~1, size,
                           *(chance.randrange(256) | 1 for _ in range(size))]) for size in sizes)


@pytest.mark.parametrize("before", [0, 700, 3000])
def test_one_record_is_found_in_a_large_file(build, before):
    chance = random.Random(before)
    write_files("in", {"one": HEADER + lists(before, chance) + DIVISION +
                       lists(3000 - before, chance)})
    result = triage("in", "--", build("gcc -O1 -g -w reducing/records.c"), "@@")
    assert Path(result["groups"][0]["reproducer"]["path"]).read_bytes() == HEADER + DIVISION


def test_records_are_guessed_where_nothing_can_be_traced(build):
    records = b"\xf0\3\1\1\1\xf2\2\1\1" * 1000
    target = build("gcc -O1 -w -static reducing/records.c")
    small = reduce(target, HEADER + records + DIVISION + records, "--timeout", "100ms")
    assert small.startswith(HEADER) and len(small) <= 32


def test_a_script_is_cut_by_lines_brackets_and_tokens(build):
    filler = "".join(f"when (n{i}, 1) {{\n  let x{i}; print(x{i})\n}}\n" for i in range(40))
    script = (f"{filler}loop (3) {{\n  let a; try(open, 1, (2))\n{filler}  close\n}}\n"
              f"{filler}print(4, use)\n{filler}")
    small = reduce(build(f"clang {ASAN} reducing/script.c"), script)
    assert small.replace(b",", b" ").split() == [b"open", b"close", b"use"]


def test_what_cures_the_original_cures_the_result(build):
    small = reduce(build("gcc -O1 -g -w reducing/masked.c"), b"\x89\0" + b"\x99" * 200)
    assert small[:2] == b"\x89\0" and 40 < len(small) < 50 and small[40]
