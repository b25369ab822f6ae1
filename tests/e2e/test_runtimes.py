"""C++ exceptions, and the panics of Rust and Go. An input's name is its content."""

import os
import shutil

import pytest
from harness import ASAN, ROOT, by_name, igor, partition, triage, write_cases


def needs(compiler):
    return pytest.mark.skipif(not shutil.which(compiler), reason=f"needs {compiler}")


def check_groups(command, bugs, ends, passing=(), **options):
    """Each bug is a string of first letters, and is tried with each of the second letters."""
    labels = {f"{first}{end}z": bug for bug in bugs for first in bug for end in ends}
    result = triage("--effort", 0, write_cases("in", *labels, *passing), "--", *command, **options)
    found = by_name(result, "group")
    assert partition({name: found[name] for name in labels}) == partition(labels)
    assert {name for name, outcome in by_name(result, "outcome").items()
            if outcome == "passed"} == set(passing)
    groups = {group["id"]: group for group in result["groups"]}
    return {name[0]: groups[found[name]] for name in labels}


def tops(groups):
    return {first: group["stack"][0]["function"] for first, group in groups.items()}


@pytest.mark.parametrize("compiler", [f"clang++ {ASAN}", "g++ -O0 -g -static-libstdc++"])
def test_an_exception_goes_by_its_first_throw(build, compiler):
    target = build(f"{compiler} -pthread kinds/throws.cc")
    groups = check_groups([target, "@@"], ["l", "wW", "h", "d", "r", "c"], "urntap", ["wcz"])
    assert (tops(groups)["l"], tops(groups)["w"]) == ("lookup", "width")
    assert "is thrown at throws.cc:33" in groups["w"]["diagnosis"]["text"]


def test_an_abort_after_the_handler_is_not_the_exception(build):
    target = build(f"clang++ {ASAN} -pthread kinds/throws.cc")
    group = check_groups([target, "@@"], ["lw"], "x")["l"]
    assert (group["kind"], group["stack"][0]["function"]) == ("abort", "main")


@needs("rustc")
@pytest.mark.parametrize("hook, passing", [([], ["icz"]), (["abort"], [])])
def test_a_rust_panic_goes_by_its_place(build, hook, passing):
    target = build("rustc -g kinds/panics.rs")
    groups = check_groups([target, "@@", *hook], ["iI", "u", "v", "r", "s"], "utr", passing,
                          env=os.environ | {"RUST_BACKTRACE": "1"})
    assert tops(groups) == {"i": "panics::lookup", "I": "panics::lookup", "u": "panics::header",
                            "v": "panics::header", "r": "panics::decode", "s": "panics::decode"}
    assert {group["kind"] for group in groups.values()} == {"rust-panic"}
    shown = igor("show", groups["i"]["id"]).stdout
    assert "index out of bounds" in shown and "stack backtrace" not in shown


@needs("go")
def test_a_go_panic_goes_by_its_kind_and_first_own_frame(build):
    target = build("sh -c 'go build \"$@\" kinds/panics.go' go")
    groups = check_groups([target, "@@"], "iznposr", "ur", ["icz", "x"],
                          env=os.environ | {"GOTRACEBACK": "none"})
    assert {first: group["kind"] for first, group in groups.items()} == {
        "i": "index-out-of-range", "z": "division-by-zero", "n": "null-dereference",
        "p": "go-panic", "o": "stack-overflow", "s": "deadlock", "r": "deadlock"}
    assert [tops(groups)[first] for first in "inps"] == [
        "main.lookup", "main.follow", "main.pad", "main.send"]


def test_a_report_that_gcc_gave_no_line_has_that_of_its_access(build, example):
    target = build(f"gcc -O2 -g -w -fsanitize=address {ROOT}/examples/sprite.c")
    glyph = next(path for path in sorted(example.crashes.iterdir())
                 if "glyph" in example.labels.get(path.name, ""))
    group, = triage("--effort", 0, glyph, "--", target, "@@")["groups"]
    assert "parse_label" in [frame["function"] for frame in group["stack"][:2]]
