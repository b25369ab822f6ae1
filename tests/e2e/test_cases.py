"""Small programs whose bugs are known, and which neither crash lines nor stacks tell apart."""

import random
import re
import struct
from pathlib import Path

import pytest
from harness import ASAN, QUICK, ROOT, by_name, partition, triage, write_files


def record(letter, *parts):
    """The parts are bytes, or the value of one byte."""
    data = b"".join(bytes([part]) if isinstance(part, int) else part for part in parts)
    return letter.encode() + bytes([len(data)]) + data


def u16(*numbers):
    return struct.pack(f"<{len(numbers)}H", *numbers)


def u32(*numbers):
    return struct.pack(f"<{len(numbers)}I", *numbers)


def word(pick, least, most):
    return bytes(pick(97, 122) for _ in range(pick(least, most)))


def harmless(pick, letters):
    return b"".join(record(letters[pick(0, len(letters) - 1)], word(pick, 1, 9))
                    for _ in range(pick(0, 3)))


@pytest.fixture
def pick():
    return random.Random(1).randint


@pytest.fixture
def check(build):
    """Triages each bug's inputs, which must make one group of their own. Returns the groups."""
    def check_groups(source, bugs, compiler=f"clang {ASAN}", options=QUICK):
        target = build(f"{compiler} cases/main.c cases/{source}")
        labels = {}
        for bug, inputs in bugs.items():
            files = {f"{bug}-{number}": content for number, content in enumerate(inputs)}
            write_files("in", files)
            labels |= dict.fromkeys(files, bug)
        result = triage(*options, "in", "--", target, "@@")
        groups = by_name(result, "group")
        assert all(groups.values())
        assert partition(groups) == partition(labels)
        by_id = {group["id"]: group for group in result["groups"]}
        return {bug: by_id[groups[f"{bug}-0"]] for bug in bugs}
    return check_groups


def test_an_allocator_that_dies_has_a_bug_in_each_reader(check, pick):
    def before():
        return (record("c", u16(pick(1, 50), pick(1, 50))) * pick(0, 1)
                + record("i", u32(pick(1, 99))) * pick(0, 1))
    check("allocator.c", {
        "canvas": [before() + record(letter, tag, u16(pick(9000, 65000), pick(9000, 65000)))
                   for letter, tag in [("c", b""), ("C", b"t")] * 4],
        "index": [before() + record(letter, tag, u32(pick(1 << 24, 1 << 31)))
                  for letter, tag in [("i", b""), ("I", b"t")] * 4],
    }, "gcc -O2 -g")


def test_a_wrapped_size_is_one_bug_whoever_overruns_the_block(check, pick):
    def before():
        return b"".join(record("N", u32(pick(1, 20), pick(1, 20)))
                        + record("cifd"[pick(0, 3)], u32(pick(0, 9))) for _ in range(pick(0, 3)))

    def wrapped(letter):
        height, extra = 1 << pick(10, 12), pick(1, 3)
        return (before() + record("N", u32((1 << 32) // height + extra, height))
                + record(letter, u32(extra * height + pick(0, 7))))
    check("picture.c", {
        "wrap": [wrapped(letter) for letter in "cifd" * 2 + "ifd" * 2],
        "last-row": [before() + record("N", u32(pick(1, 30), height)) + record("p", height)
                     for height in (1, 4, 9, 17, 30)]})


def font_bugs(pick):
    return {"no-font": [harmless(pick, "mndrc") + record("f", pick(3, 250))
                        + record(letter, word(pick, 1, 6)) for letter in "mndr" * 3],
            "no-columns": [record("f", font) + harmless(pick, "mndrc") + record("c", 0)
                           for font in range(3)]}


def test_a_stored_null_is_one_bug_whoever_uses_it(check, pick):
    check("fonts.c", font_bugs(pick))


def test_a_routine_that_overruns_its_own_buffer_is_one_bug(check, pick):
    check("tags.c", {
        "label": [harmless(pick, "abcd") + record(letter, word(pick, 26, 90))
                  for letter in "abcd" * 4],
        "palette": [harmless(pick, "abcd") + record("P", index) for index in range(8, 12)]})


def stale_uses(pick, command):
    """The command is given the layer's number."""
    layers = [(pick(1, 3), letter) for letter in "mfrspc" * 2]
    return [record("N", layer) + harmless(pick, "mfrspc") + record(command, layer)
            + record(letter, word(pick, 1, 9)) for layer, letter in layers]


def test_one_free_is_one_bug_whoever_uses_the_block(check, pick):
    check("layers.c", {
        "remove": stale_uses(pick, "D") + stale_uses(pick, "X"),
        "zoom": [record("N", layer) + record("Z", 0) for layer in range(4)]})


def test_two_frees_through_one_destructor_are_two_bugs(check, pick):
    check("layers.c", {"remove": stale_uses(pick, "D"), "flatten": stale_uses(pick, "F")})


@pytest.mark.parametrize("rounds", [1000, 7_000_000])  # of some 15 instructions
def test_a_cause_is_found_however_far_back(check, rounds):
    check("distant.c", {"lookup": [record(letter, u32(rounds)) for letter in "AB"]}, "gcc -g",
          ("--effort", 0, "--timeout", "30s"))


def test_an_unset_global_is_one_bug_whoever_calls_its_user(check, pick):
    check("journal.c", {"closed": [record(letter, word(pick, 1, 5)) for letter in "dwcp" * 2]})


def test_a_kept_pointer_is_one_bug_whoever_grows_the_container(check, pick):
    check("nodes.c", {
        bug: [record(bug[0], grower, word(pick, 5, 30)) for grower in b"wpb" * 2]
        for bug in ("list", "quote")})


def test_the_example_has_its_six_bugs_without_optimization(example, build):
    target = build(f"clang {ASAN} -O0 {ROOT}/examples/sprite.c")
    result = triage(*QUICK, example.findings, "--", target, "@@")
    assert len(result["groups"]) == 6
    assert partition(by_name(result, "group")) == partition(example.labels)


def test_confidence_names_the_repair_that_was_tried(check, pick):
    bugs = font_bugs(pick)
    evidence = check("fonts.c", bugs)["no-font"]["evidence"]
    assert evidence["confidence"] == "high"
    match = re.search(r"one repair .*fonts\.c:(\d+)\)? cured all (\d+) inputs tried",
                      evidence["reason"])
    assert match, evidence["reason"]
    source = Path(ROOT, "tests/targets/cases/fonts.c").read_text().splitlines()
    assert source[int(match[1]) - 1].strip() in ("current = find_font(number);",
                                                 "return number < 3 ? &fonts[number] : NULL;")
    assert 4 <= int(match[2]) <= len(bugs["no-font"])  # some on each of the four lines


def test_confidence_says_when_nothing_was_tested(build, pick):
    target = build(f"clang {ASAN} cases/main.c cases/fonts.c")
    write_files("in", {"no-font": font_bugs(pick)["no-font"][0]})
    [group] = triage("--method", "site", "--effort", 0, "in", "--", target, "@@")["groups"]
    assert group["evidence"]["confidence"] != "high"
    assert "not tested" in group["evidence"]["reason"]
