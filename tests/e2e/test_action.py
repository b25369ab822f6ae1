"""The GitHub action, on a runner that is mocked."""

import itertools
import json
import os
import re
import shutil
import signal
import time
from pathlib import Path

import pytest
from harness import ASAN, IGOR, ROOT, report, wait_until, write_files
from life import bug_of
from runner import ACTION, Cache, Job

PULL = "refs/pull/7/merge"


@pytest.fixture
def cache():
    return Cache()


@pytest.fixture
def job(build, cache):
    runs = itertools.count(1)

    def run_job(bugs, found="", inputs=None, run=None, **options):
        """In a fresh workspace, on a build with `bugs`, after the fuzzer has `found` some."""
        shutil.rmtree("workspace", ignore_errors=True)
        Path("workspace/crashes").mkdir(parents=True)
        # As with a real fuzzer, each run uses the same names again.
        write_files("workspace/crashes", {f"id:{n}": bug for n, bug in enumerate(found)})
        shutil.copy(build(f"""gcc -g -DBUGS='"{bugs}"' life/life.c"""), "workspace/life")
        usual = {"findings": "crashes", "target": "./life @@", "options": "--effort 0"}
        return Job(cache, usual | (inputs or {}), run or next(runs), **options)
    return run_job


def failing(job):
    """The letters of the bugs that fail the job."""
    ids = job.outputs["failing"].split()
    assert job.passed == (not ids), job.log
    groups = report(job.workspace / job.outputs["folder"])["groups"]
    return "".join(sorted(bug_of(group) for group in groups if group["id"] in ids))


def on_path(name, script):
    """An environment in which a shell script stands for a program."""
    write_files("bin", {name: f"#!/bin/sh\n{script}\n"})
    Path("bin", name).chmod(0o755)
    return {"PATH": f"{Path('bin').absolute()}:{os.environ['PATH']}"}


def test_a_bug_fails_every_job_until_it_is_fixed(job):
    first = job("a", "a", run=100)
    assert failing(first) == "a" and "read_name" in first.summary and "afresh" in first.summary
    sarif = json.loads(Path(first.uploads[0]["sarif_file"]).read_text())
    assert [result["partialFingerprints"]["igorGroup/v1"] for result in sarif["runs"][0]["results"]
            ] == [first.outputs["failing"]]
    again = job("a", "a", run=100, attempt=2)
    assert failing(again) == "a" and "afresh" not in again.summary
    assert failing(job("a", run=100, attempt=3)) == "a"
    assert failing(job("a", "p")) == "a"
    assert failing(job("")) == ""
    assert failing(job("a", run=100, attempt=4)) == "a"


def test_an_accepted_bug_passes_while_it_is_listed(job):
    accept = {"accept": job("ab", "a").outputs["failing"] + "\n0123ab", "upload": "false"}
    accepted = job("ab", inputs=accept)
    assert failing(accepted) == "" and not accepted.uploads
    assert failing(job("ab", "b", accept)) == "b"
    assert failing(job("ab")) == "ab"


def test_a_pull_request_answers_for_its_own_bugs(job):
    assert failing(job("a", "a")) == "a"
    assert failing(job("ab", "b", ref=PULL, run=100)) == "b"
    assert failing(job("ab", ref=PULL, run=100, attempt=2)) == "b"
    assert failing(job("", ref=PULL)) == ""
    assert failing(job("a", ref=PULL)) == "a"


def test_a_rerun_keeps_its_own_crashes_and_those_of_an_overlapping_run(job, cache):
    job("ab", "a", run=100)
    unseen = cache.entries.pop()
    assert failing(job("ab", "b")) == "b"
    cache.entries.insert(0, unseen)
    assert failing(job("ab", run=100, attempt=2)) == "ab"


def test_a_lost_cache_fails_every_job_until_it_is_excused(job, cache):
    job("a", "a")
    cache.entries.clear()
    for inputs in ({}, {}, {"fresh-start": "2020-01-01"}):
        done = job("a", inputs=inputs, number=2)
        assert not done.passed and not done.uploads and "cache was lost" in done.summary
    assert job("a", ref=PULL, number=3).passed
    day = re.search(r"'fresh-start: (\S+)'", done.log)[1]
    assert job("a", inputs={"fresh-start": day}, number=4).uploads
    assert job("a", number=5).passed


def test_a_workflow_that_has_run_before_can_take_up_the_action(job):
    assert job("", inputs={"fresh-start": f"{time.gmtime().tm_year + 1}-12-31"}, number=90).passed


def test_a_rerun_does_not_pass_without_its_earlier_attempts(job, cache):
    job("")
    job("a", "a", run=100)
    cache.entries.pop()
    for attempt in (2, 3):
        done = job("a", run=100, attempt=attempt)
        assert not done.passed and not done.uploads and "earlier attempt" in done.log


def test_a_public_repository_shows_no_bug(job):
    done = job("a", "a", private=False)
    assert failing(done) == "a" and done.outputs["failing"] in done.summary and done.uploads
    assert "read_name" not in done.log + done.summary and "life.c" not in done.log + done.summary
    assert "no such target" in job("a", "a", {"target": "./missing @@"}, private=False).log
    done = job("a", inputs={"disclose": "true"}, private=False)
    assert "read_name" in done.log and "read_name" in done.summary


def test_categories_are_apart(job):
    assert job("a", "a", {"category": "png-read"}).uploads[0]["category"] == "png-read"
    assert failing(job("a", inputs={"category": "png"})) == ""


def test_a_failed_triage_uploads_nothing_and_forgets_nothing(job):
    job("a", "a")
    broken = job("a", inputs={"target": "./missing @@"})
    assert not broken.passed and not broken.uploads and "triage failed" in broken.summary
    assert failing(job("a")) == "a"


@pytest.mark.parametrize("slip", [{"options": "--no-such-option"}, {"accept": "a,b"}])
def test_a_slip_in_the_inputs_loses_no_crash(job, slip):
    assert not job("a", "a", slip).passed
    assert failing(job("a")) == "a"


def test_a_job_that_is_cancelled_after_igor_has_seen_the_bug_excuses_nothing(job):
    def cancel(process):
        wait_until(Path("workspace/seen").exists)
        process.send_signal(signal.SIGINT)

    job("")
    env = on_path("igor", f'[ "$1" = triage ] || exec "{IGOR}" "$@"\n'
                  f'"{IGOR}" "$@"; touch seen; exec sleep 30')
    cancelled = job("a", "a", ref=PULL, run=100, env=env, watch=cancel)
    assert not cancelled.passed and not cancelled.uploads
    assert failing(job("a", ref=PULL, run=100, attempt=2)) == "a"


def test_inputs_are_words_and_never_code(job):
    assert not any("${{" in step.get("run", "") for step in ACTION["runs"]["steps"])
    done = job("a", "a", {"working-directory": "crashes", "findings": "'id:0'",
                          "target": "../life @@ '$(touch ran); x' `touch ran` *"})
    assert failing(done) == "a" and not list(Path().rglob("ran"))
    assert report("workspace/igor-out/default")["command"].endswith(
        "'$(touch ran); x' '`touch' 'ran`' '*'")
    assert re.search(r"::stop-commands::(\w{32})\n.*read_name.*\n::\1::\n", done.log, re.S)


@pytest.mark.parametrize("name, value", [
    ("category", "../up"), ("upload", "yes"), ("target", ""), ("findings", " "),
    ("options", "--suffix 'x"), ("accept", "3fa9c1,b07e22"), ("working-directory", "missing"),
    ("disclose", "yes"), ("fresh-start", "today")])
def test_a_bad_input_is_named(job, name, value):
    done = job("a", "a", {name: value})
    assert not done.passed and f"::error title=igor::'{name}'" in done.log and not done.uploads


def test_a_long_summary_is_cut_at_a_line(job):
    env = on_path("igor", f'"{IGOR}" "$@" || exit\n'
                  '[ "$4" != markdown ] || yes ééé | head -n 200000')
    summary = job("a", "a", env=env).summary
    assert 2**20 - 8 < len(summary.encode()) <= 2**20 and summary.endswith("\nééé\n")
    assert "cut short" in summary and "read_name" in summary


def test_a_hang_fails_the_job_only_if_limits_count(job):
    write_files(".", {"hang": "#!/bin/sh\nexec sleep 30\n"})
    inputs = {"target": "/bin/sh ../hang", "options": "--effort 0 --timeout 0.1s"}
    slow = {"findings": "../" + write_files("slow", {"timeout-1": "t"})}
    assert job("", "", inputs | slow).passed
    assert job("", "", inputs | {"options": inputs["options"] + " --count-limits"}
               ).outputs["failing"]


def test_a_crash_that_times_out_fails_the_job_until_it_is_accepted(job):
    write_files(".", {"hang": "#!/bin/sh\nexec sleep 30\n"})
    inputs = {"target": "/bin/sh ../hang", "options": "--effort 0 --timeout 0.1s"}
    done = job("", "a", inputs)
    assert not done.passed and done.uploads
    assert job("", "", inputs | {"accept": done.outputs["failing"]}).passed


@pytest.mark.skipif(bool(shutil.which("igor")), reason="igor is installed")
def test_igor_is_built_from_the_actions_checkout_without_the_targets_compiler(job):
    env = on_path("make", f'''[ "$1 $2 $3 $CC" = "-C {ROOT} install " ] || exit 1
                  mkdir -p "${{5#PREFIX=}}/bin" && ln -s "{IGOR}" "${{5#PREFIX=}}/bin/igor"''')
    assert failing(job("a", "a", env=env | {"CC": "afl-clang-fast"})) == "a"


def test_harnesses_share_one_list_of_bugs(build, cache):
    Path("workspace/out").mkdir(parents=True)
    for name in ("png", "gif"):
        write_files(f"workspace/crashes/{name}", {"crash-shared": b"i\5", "crash-own": b"p\5"})
        shutil.copy(build(f"clang {ASAN} -fsanitize=fuzzer harnesses/{name}.c harnesses/library.c"),
                    f"workspace/out/{name}")
    job = Job(cache, {"findings": "crashes", "oss-fuzz": "out", "options": "--effort 0"}, 1)
    assert not job.passed and len(job.outputs["failing"].split()) == 3, job.log
