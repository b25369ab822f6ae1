"""Several harnesses in one output folder, given with --harness or --oss-fuzz."""

import json
import shutil
import signal
import subprocess
import zipfile
from pathlib import Path

import pytest
from harness import (ASAN, ROOT, igor, partition, report, start_igor, triage, wait_until,
                     write_files)

NAMES = ("png", "gif")
QUICK = ("--effort", 0, "-j", 1)
BUGS = {frozenset(names.split()) for names in (
    "png/i png/j gif/i gif/j", "png/d gif/d", "png/p", "gif/p", "png/a", "gif/a")}


@pytest.fixture
def built(build):
    for name in NAMES:
        write_files(f"in/{name}", {"i": b"i\5", "j": b"i\4" + name.encode(), "d": b"d\0",
                                   "p": b"p\5", "a": b"a\5"})

    def build_harness(name, flags=""):
        return build(f"clang {ASAN} -fsanitize=fuzzer {flags} harnesses/{name}.c "
                     "harnesses/library.c")
    return build_harness


@pytest.fixture
def out(built):
    Path("out").mkdir()
    for name in NAMES:
        shutil.copy(built(name), f"out/{name}")


def triage_one(name, target, *words, status=0):
    return igor("triage", *QUICK, "--harness", name, *words, f"in/{name}", "--", target,
                status=status)


@pytest.fixture
def both(built):
    for name in NAMES:
        triage_one(name, built(name))
    return report()


def groups_of(result):
    return {f"{row['harness']}/{Path(row['path']).name}": row["group"] for row in result["inputs"]}


def bug_of(result, name):
    return next(bug for bug in result["groups"] if bug["id"] == groups_of(result)[name])


def verify(*words, status):
    done = igor("verify", "--format", "json", *words, status=status)
    return {group["id"]: group["status"] for group in json.loads(done.stdout)["groups"]}


def test_shared_bugs_are_one_group_and_own_bugs_stay_apart(both, built):
    assert partition(groups_of(both)) == BUGS
    assert len({bug["title"] for bug in both["groups"]}) == len(BUGS)
    shared = bug_of(both, "gif/i")
    assert shared["input_count"] == 4
    assert [part["name"] for part in shared["harnesses"]] == list(NAMES)
    page = igor("show", shared["id"]).stdout
    for part in shared["harnesses"]:
        command = part["reproducer"]["command"]
        assert str(built(part["name"])) in command and command in page
        assert "look_up" in subprocess.run(["bash", "-c", command], capture_output=True,
                                           text=True).stderr
    assert str(built("gif")) in igor("debug", "--print", "--harness", "gif", shared["id"]).stdout
    igor("export", "corpus")
    for name in NAMES:
        assert len(list(Path("corpus", name).iterdir())) == 4
    assert len(json.loads(igor("report", "--format", "sarif").stdout)["runs"][0]["results"]) == 6


def test_the_binaries_may_be_built_in_other_ways(built, build):
    triage_one("png", built("png"))
    triage_one("gif", build(f"clang {ASAN} -O0 -fsanitize=fuzzer harnesses/gif.c "
                            "life/../harnesses/./library.c"))
    assert partition(groups_of(report())) == BUGS


def test_the_gate_counts_a_bug_once(built):
    for name in "pa":
        Path("in/gif", name).unlink()
    triage_one("png", built("png"), "--fail-on-new", status=3)
    triage_one("gif", built("gif"), "--fail-on-new")
    write_files("in/gif", {"p": b"p\5"})
    assert "1 new bug" in triage_one("gif", built("gif"), "--fail-on-new", status=3).stderr


def test_a_bug_is_fixed_only_when_each_harness_says_so(both, built):
    bug = bug_of(both, "png/i")["id"]
    png, gif = (built(name, "-DFIXED") for name in NAMES)
    words = ("--group", bug, "--harness", "png")
    assert verify(*words, "--", png, status=3) == {bug: "not verified"}
    assert verify(*words, f"--harness=gif={built('gif')}", "--", png, status=3) == {
        bug: "partly fixed"}
    assert verify(*words, f"--harness=gif={gif}", "--", png, status=0) == {bug: "fixed"}

    shutil.rmtree("in/gif")
    triage_one("png", png)
    halfway = report()
    assert not halfway["fixed"] and bug_of(halfway, "gif/i")["id"] == bug
    Path("in/gif").mkdir()
    triage_one("gif", gif)
    assert [each["id"] for each in report()["fixed"]] == [bug]
    assert "is back" in triage_one("gif", built("gif"), "--fail-on-new", status=3).stderr
    assert bug_of(report(), "gif/i")["id"] == bug


def test_decisions_span_harnesses_and_last(both, built):
    ids = groups_of(both)
    igor("group", "merge", ids["png/p"], ids["gif/p"])
    igor("group", "split", ids["png/d"])
    igor("group", "split", ids["gif/i"], "in/gif/j")
    igor("group", "ignore", ids["gif/i"])
    triage_one("gif", built("gif"))
    after = report()
    assert bug_of(after, "png/p") is bug_of(after, "gif/p")
    assert bug_of(after, "png/d") is not bug_of(after, "gif/d")
    assert bug_of(after, "png/i")["ignored"]
    assert bug_of(after, "png/i") is bug_of(after, "gif/i") is not bug_of(after, "gif/j")


def test_a_folder_has_harnesses_or_a_single_target(both, built):
    for words in (("triage", "in/png"), ("verify",)):
        assert "several harnesses" in igor(*words, "--", built("png"), status=2).stderr
    assert "no harness jpg" in igor("verify", "--harness", "jpg", "--", built("png"),
                                    status=2).stderr
    assert "cannot name" in igor("triage", "--harness", "../x", "in", "--", built("png"),
                                 status=2).stderr
    assert report() == both
    triage(*QUICK, "in/png/d", "--", built("png"), folder="single")
    assert "single target" in triage_one("png", built("png"), "-o", "single", status=1).stderr


def test_an_oss_fuzz_folder_is_triaged_with_its_seeds_and_verified(out, built):
    with zipfile.ZipFile("out/png_seed_corpus.zip", "w") as archive:
        archive.writestr("deep/valid", b"i\1")
        archive.writestr("../crashing", b"i\6")
    result = triage(*QUICK, "--oss-fuzz", "out", "in")
    groups = groups_of(result)
    assert groups.pop("png/crashing") == groups["gif/i"]
    assert partition(groups) == BUGS
    assert f"cd {Path.cwd()}/out " in result["groups"][0]["reproducer"]["command"]
    for name in NAMES:
        shutil.copy(built(name, "-DFIXED"), f"out/{name}")
    verdicts = verify("--oss-fuzz", "out", status=3)
    assert verdicts.pop(groups["gif/i"]) == "fixed"
    assert list(verdicts.values()) == ["still crashing"] * 5


def test_a_missing_harness_fails_and_loses_nothing(out, built):
    Path("out/gif").unlink()
    assert "harness gif" in igor("triage", *QUICK, "--oss-fuzz", "out", "in", status=1).stderr
    assert report()["unseen"] == 5
    shutil.copy(built("gif"), "out/gif")
    assert "6 new bugs" in igor("triage", *QUICK, "--fail-on-new", "--oss-fuzz", "out", "in",
                                status=3).stderr


def test_shards_give_the_same_groups(out):
    for shard in ("1/2", "2/2"):
        igor("triage", *QUICK, "--shard", shard, "-o", "parts", "--oss-fuzz", "out", "in")
    igor("merge", *QUICK, "--oss-fuzz", "out", "parts")
    assert partition(groups_of(report())) == BUGS


def test_a_watch_tells_only_of_bugs_that_no_harness_had(built):
    triage_one("png", built("png"))
    watch = start_igor("triage", *QUICK, "--harness", "gif", "--watch", "--notify",
                       "jq -r .harness >> told", "in/gif", "--", built("gif"))
    try:
        wait_until(lambda: Path("told").exists() and len(Path("told").read_text().split()) > 1)
    finally:
        watch.send_signal(signal.SIGINT)
        watch.wait()
    assert Path("told").read_text().split() == ["gif", "gif"]
    assert partition(groups_of(report())) == BUGS


def test_a_patch_is_tested_on_each_harness(both):
    shutil.copytree(ROOT / "tests" / "targets" / "harnesses", "sources")
    bug = bug_of(both, "png/i")["id"]
    make = (f"mkdir -p out; for name in png gif; do clang {ASAN} -fsanitize=fuzzer $name.c "
            "library.c -o out/$name; done")
    words = ("fix", "--source", "sources", "--build", make, "--with",
             "sed -i 's/#ifdef FIXED/#if 1/' library.c", bug)
    assert "harness gif has" in igor(*words, "--harness", "png", "--", "out/png", status=2).stderr
    igor(*words, "--oss-fuzz", "out")
    assert "+#if 1" in Path(bug_of(report(), "gif/i")["patch"]["path"]).read_text()
