"""Several builds of one program, given with --build."""

import pytest
from harness import ASAN, by_name, igor, partition, triage, write_files

UBSAN = "clang -O1 -g -fsanitize=undefined"


@pytest.fixture
def builds(build):
    write_files("in", {f"{bug}{number}": bytes([ord(bug), number])
                       for bug in "ia" for number in (1, 5, 6, 8, 9)})
    source = "kinds/builds.c"
    return {"fast": build(f"clang -O1 -g {source}"), "asan": build(f"clang {ASAN} {source}"),
            "ubsan": build(f"{UBSAN} {source}"), "fixed": build(f"{UBSAN} -DFIXED {source}"),
            "fixed-asan": build(f"clang {ASAN} -DFIXED {source}")}


def triage_all(builds, *words):
    return triage("--effort", 5, *words, "--build", f"ubsan={builds['ubsan']}",
                  "--build", f"asan={builds['asan']}", "in", "--", builds["fast"])


def test_a_bug_is_one_group_that_says_how_it_shows_on_each_build(builds):
    result = triage_all(builds)
    assert partition(by_name(result, "group")) == {
        frozenset(names.split()) for names in ("i1 a1", "i5 i6 i8 i9", "a5 a6 a8 a9")}
    [index] = [group for group in result["groups"] if group["build"] == "asan"]
    assert [(each["name"], each["failing"], each["passing"]) for each in index["builds"]] == [
        ("main", 0, 4), ("ubsan", 4, 0), ("asan", 2, 2)]
    assert str(builds["asan"]) in index["reproducer"]["command"]
    assert "asan: 2 of 4 fail, most with heap-buffer-overflow" in " ".join(
        igor("show", index["id"]).stdout.split())


def test_the_work_of_every_build_is_kept(builds):
    triage_all(builds)
    again = igor("triage", "--effort", 5, "--fail-on-new", "--build", f"ubsan={builds['ubsan']}",
                 "--build", f"asan={builds['asan']}", "in", "--", builds["fast"])
    assert "0 runs of the build ubsan" in again.stderr and "replay" not in again.stderr


def test_a_bug_is_fixed_only_if_it_is_on_every_build(builds):
    triage_all(builds)

    def verify(*words):
        done = igor("verify", "--format", "tsv", *words, "--", builds["fixed-asan"], status=3)
        return {line.split("\t")[2] for line in done.stdout.splitlines() if "/i" in line[:9]
                and line.split("\t")[1]}

    assert verify() == {"fixed", "error"}, "ASan alone cannot see what UBSan found"
    assert "same" in verify("--build", f"ubsan={builds['ubsan']}")
    assert verify("--build", f"ubsan={builds['fixed']}") == {"fixed"}


@pytest.mark.parametrize("value, words", [
    ("./target", "takes NAME=PATH"), ("main=/bin/true", "another build has that name"),
    ("asan=./missing", "no such target")])
def test_a_bad_build_is_refused(value, words):
    write_files("in", {"a": "a"})
    status = 1 if "such" in words else 2
    assert words in igor("triage", "--build", value, "in", "--", "/bin/true", status=status).stderr
