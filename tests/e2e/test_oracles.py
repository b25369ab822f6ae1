"""An oracle's failures are grouped by the code that wrote what it found wrong."""

import pytest
from harness import ASAN, ROOT, by_name, partition, triage, write_files

SOURCE = (ROOT / "tests/targets/kinds/oracles.c").read_text().splitlines()
BUGS = {
    "Qp": ["Qaap", "Qap", "Qaaaxpa"],
    "Qc": ["Qaac", "Qaaaac", "Qacaxc"],
    "Qr": ["Qar", "Qraaar"],
    "On": ["Oaan", "Oaanaaa"],
    "Od": ["Oaad", "Oaadaaaa"],
    "Mt": ["M\tabc", "Ma%b\t", "Mab\tc%"],
    "Ml": ["M\nabc", "Ma%b\n", "Mab\nc%"],
    "St": ["S\tabc", "Sa%b\t"],
    "Sl": ["S\nabc", "Sa%b\n"],
}


@pytest.mark.parametrize("compiler", [
    f"clang {ASAN}", "gcc -g -O0", "gcc -g -O2", f"AFL_QUIET=1 afl-clang-fast {ASAN}",
    f"clang {ASAN} -fsanitize=fuzzer-no-link"])
def test_each_writer_is_one_group(build, compiler):
    inputs = {f"{bug}-{i}": text for bug, texts in BUGS.items() for i, text in enumerate(texts)}
    target = build(f"{compiler} kinds/oracles.c")
    result = triage("--effort", 10, write_files("in", inputs), "--", target)
    groups = by_name(result, "group")
    assert partition(groups) == partition({name: name[:2] for name in inputs})
    told = {group["id"]: group["diagnosis"]["text"] for group in result["groups"]}
    for bug in ("Qp", "Qc", "Qr", "On", "Od"):
        line = next(i for i, text in enumerate(SOURCE, 1) if f"/* bug {bug[1]} */" in text)
        assert f"was written at oracles.c:{line}" in told[groups[f"{bug}-0"]]


def test_the_standard_library_writes_for_its_caller(build):
    inputs = write_files("in", {"a": "<", "b": "ab<cd", "c": ">", "d": "ab>cd"})
    result = triage("--effort", 10, inputs, "--", build("clang++ -g -O0 kinds/round_trip.cc"))
    assert partition(by_name(result, "group")) == {frozenset("ab"), frozenset("cd")}
    for group in result["groups"]:
        assert "was written at round_trip.cc:1" in group["diagnosis"]["text"]
