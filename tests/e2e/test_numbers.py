"""Numbers that lose bits, strings without an end, checks that stop a run, and input readers."""

import pytest
import test_cases
from harness import ASAN, by_name, partition, triage, write_files
from test_cases import record, u32, word

check, pick = test_cases.check, test_cases.pick
NO_REDUCING = ("--effort", 0)
SPELLINGS = [f"clang {ASAN}", f"gcc {ASAN} -O0"]


@pytest.mark.parametrize("compiler", SPELLINGS)
def test_a_number_that_lost_bits_or_its_sign_is_one_bug_for_all_its_users(check, pick, compiler):
    def used(setting, *users):
        return [setting + record("u", user) for user in users]

    groups = check("widths.c", {
        "cut": used(record("I", u32(0x4002)), 0, 1),
        "carried": used(record("N", u32(0xffffffff)), 2, 3),
        "below-zero": used(record("B", 3), 4, 5),
        "negative": used(record("S", 0xfd), 6, 7),
        "overflowed": used(record("P", u32(0xfffffff0, 0x20)), 8, 9),
        "counted": used(record("H", word(pick, 8, 12)), 10),
        "marked": used(record("H", word(pick, 8, 12)), 11),
    }, compiler, NO_REDUCING)
    for bug, function in [("cut", "make_items"), ("carried", "make_name"), ("negative", "set_slot"),
                          ("below-zero", "set_body"), ("overflowed", "set_part")]:
        assert f"caused in {function}" in groups[bug]["title"]
    assert "caused" not in groups["counted"]["title"]


@pytest.mark.parametrize("compiler", SPELLINGS)
def test_a_string_without_its_end_is_its_makers_bug(check, pick, compiler):
    check("labels.c", {
        bug: [record(letter, word(pick, 5, 20) + last) + record(reader)
              for reader in "mcq" for last in (b"a", b"z")]
        for bug, letter in [("plain", "P"), ("shifted", "S"), ("short", "T")]
    }, compiler, NO_REDUCING)


@pytest.mark.parametrize("compiler", ["gcc -O2 -g -D_FORTIFY_SOURCE=2", f"gcc {ASAN} -O2"])
def test_one_copy_that_overruns_two_arrays_has_two_bugs(check, pick, compiler):
    groups = check("checked.c", {
        "author": [record("A", word(pick, 30, 50)) for _ in range(3)],
        "title": [record("T", word(pick, 45, 60)) for _ in range(3)],
    }, compiler, NO_REDUCING)
    assert "from byte 1 of the reproducer" in groups["title"]["diagnosis"]["text"]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_checks_that_share_a_trap_are_told_apart_by_their_operands(check, pick, level):
    groups = check("checked.c", {
        "width": [record("B", u32(pick(1 << 29, 1 << 30), 5)) for _ in range(3)],
        "height": [record("B", u32(5, pick(1 << 29, 1 << 30))) for _ in range(3)],
        "depth": [record("D", pick(40, 99)) + record(user) for user in "msms"],
    }, f"clang {level} -g -fsanitize=undefined -fsanitize-trap=undefined", NO_REDUCING)
    assert "sink = height * 36;" in groups["height"]["diagnosis"]["text"]


@pytest.mark.parametrize("compiler", SPELLINGS)
def test_a_write_that_jumps_a_red_zone_is_one_bug_whatever_it_spoils(check, compiler):
    groups = check("neighbour.c", {"slot": [record("c", member, 7) for member in range(3)]},
                   compiler, NO_REDUCING)
    assert "table[slot] = number;" in groups["slot"]["diagnosis"]["text"]


@pytest.mark.parametrize("compiler", [f"clang {ASAN}", "gcc -O2 -g -U_FORTIFY_SOURCE"])
def test_two_writes_that_leave_their_fields_are_two_bugs(check, pick, compiler):
    check("board.c", {
        "cell": [record("C", pick(22, 23), 9) + record(user) for user in "wsws"],
        "name": [record("N", word(pick, size, size)) + record(user)
                 for size in (15, 16) for user in "ws"],
    }, compiler, NO_REDUCING)


@pytest.mark.parametrize("compiler", SPELLINGS)
def test_two_numbers_that_one_unknown_function_reads_are_two_bugs(build, compiler):
    inputs = {"row-0": "4 0", "row-1": "5 1", "column-0": "0 4", "column-1": "1 5"}
    result = triage(*NO_REDUCING, write_files("in", inputs), "--",
                    build(f"{compiler} kinds/scanned.c"))
    assert partition(by_name(result, "group")) == partition({name: name[0] for name in inputs})


def test_a_fuzz_target_has_the_input_whichever_driver_calls_it(build):
    result = triage(*NO_REDUCING, write_files("in", {"one": "aaaaaaa"}), "--",
                    build(f"clang {ASAN} kinds/driver.c"))
    assert "from byte 3 of the reproducer" in result["groups"][0]["diagnosis"]["text"]


@pytest.mark.parametrize("reader", ["fgets", "getline", "pread", "readv", "mmap", "iterator",
                                    "ifstream", "cin"])
def test_the_input_is_found_whichever_function_read_it(build, reader):
    target = build(f"clang++ {ASAN} kinds/readers.cc")
    result = triage(*NO_REDUCING, write_files("in", {"one": b"cell \x02\x01 and more\n"}), "--",
                    target, reader, *([] if reader == "cin" else ["@@"]))
    assert "6 of the reproducer" in result["groups"][0]["diagnosis"]["text"]
