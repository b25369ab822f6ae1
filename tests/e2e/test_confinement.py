"""No run changes the user's files, signals another process or reaches the network."""

import os
import select
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from harness import IGOR, QUICK, by_name, igor, partition, report, triage, write_files

# What each system lacks: s is seccomp, n namespaces, l Landlock. Docker lacks namespaces.
SYSTEMS = {"whole": "", "docker": "n", "seccomp": "nl", "namespaces": "sl", "landlock": "sn",
           "no-seccomp": "s"}
INPUTS = {"A1": "A1", "A2": "A22", "B1": "B1", "B2": "B22", "P1": "P1", "P2": "P22"}
OUTCOMES = {name: "passed" if "P" in name else "crash" for name in INPUTS}


@pytest.fixture
def on(build):
    """Runs igor on a system that lacks some means."""
    deny = build("gcc runner/deny.c")

    def run(lacks, *words, status=0):
        has_namespaces = not subprocess.run(["unshare", "-Urm", "true"]).returncode
        if "s" in lacks and "n" not in lacks and not has_namespaces:
            pytest.skip("this system has no user namespaces")
        done = subprocess.run([deny, lacks, IGOR, *map(str, words)], capture_output=True,
                              text=True, timeout=200)
        assert done.returncode == status, done.stderr
        return done
    return run


def awkward(build, habit):
    write_files(".", {"table": "t"})
    write_files("in", INPUTS)
    return build(f"gcc -g -w -pthread -DHABIT={habit} runner/awkward.c")


def snapshot(folder):
    def describe(path):
        status = path.lstat()
        return (status.st_mode, status.st_uid, status.st_nlink, status.st_mtime_ns,
                status.st_ctime_ns, path.is_file() and path.read_bytes())
    return {path: describe(path) for path in [Path(folder), *Path(folder).rglob("*")]}


def plant_tree():
    names = "marked by-child linked pointed taken replaced removed through-link".split()
    write_files("mine", {"file": "precious", **{f"sub/{name}": name for name in names}})
    Path("mine/sub/empty").mkdir()
    Path("mine/link").symlink_to("sub/through-link")
    write_files("in", {"a": "A and some more bytes", "p": "P"})
    return Path("mine").resolve()


def test_the_harmful_target_does_harm_by_hand(build):
    tree = plant_tree()
    before = snapshot(tree)
    subprocess.run([build("gcc -g -w -D_GNU_SOURCE runner/harm.c"), "in/p", tree], check=True,
                   env={"TMPDIR": Path("in").resolve()})
    assert all(snapshot(tree).get(path) != state for path, state in before.items())


@pytest.mark.parametrize("system", SYSTEMS)
def test_no_command_changes_a_watched_tree(build, on, system, monkeypatch):
    lacks, tree = SYSTEMS[system], plant_tree()
    if system == "landlock":  # it has no say over a file's mode, owner and times
        monkeypatch.setenv("NO_ATTRIBUTES", "1")
    command = ("--", build("gcc -g -w -D_GNU_SOURCE runner/harm.c"), "@@", tree)
    before = snapshot(tree)
    on(lacks, "triage", *QUICK, "in", *command)
    assert by_name(report(), "outcome") == {"a": "crash", "p": "passed"}
    on(lacks, "reduce", *QUICK, "-o", "small", "in/a", *command)
    on(lacks, "trace", "-o", "traces", "in", *command)
    on(lacks, "verify", *command, status=3)
    assert snapshot(tree) == before
    is_reduced = Path("small/a").stat().st_size < Path("in/a").stat().st_size
    assert is_reduced == (system not in ("namespaces", "landlock"))


def test_a_static_target_changes_nothing(build):
    tree = plant_tree()
    before = snapshot(tree)
    result = triage("in", "--", build("gcc -static -w -D_GNU_SOURCE runner/harm.c"), "@@", tree)
    assert by_name(result, "outcome") == {"a": "crash", "p": "passed"}
    assert snapshot(tree) == before


@pytest.mark.parametrize("system", ["whole", "seccomp", "no-seccomp"])
def test_no_run_reaches_a_process_or_a_socket(build, on, system):
    tree = plant_tree()
    with socket.create_server(("127.0.0.1", 0)) as stream, \
            socket.socket(type=socket.SOCK_DGRAM) as datagrams, \
            socket.socket(socket.AF_UNIX) as local, \
            subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as bystander:
        datagrams.bind(stream.getsockname())
        local.bind("mine/socket")
        local.listen()
        on(SYSTEMS[system], "triage", *QUICK, "in/a", "--",
           build("gcc -g -w -D_GNU_SOURCE runner/harm.c"), "@@", tree, bystander.pid,
           stream.getsockname()[1])
        assert bystander.poll() is None
        assert select.select([stream, datagrams, local], [], [], 0)[0] == []
    assert by_name(report(), "outcome") == {"a": "crash"}


def test_files_behave_as_they_do_by_hand(build, on):
    target = build("gcc -g -w -D_GNU_SOURCE runner/file_dice.c")
    write_files("tree", {"a": "first", "dir/a": "second", "dir/dir/b": "third"})
    Path("tree/link").symlink_to("dir")
    write_files("in", {"wrong": "1 1"})
    for seed in range(100):
        shutil.copytree("tree", f"by-hand-{seed}/tree", symlinks=True)
        seen = subprocess.check_output([target, "/dev/stdin"], input=str(seed), text=True,
                                       cwd=f"by-hand-{seed}")
        write_files("in", {str(seed): f"{seed} {seen.split()[-1]}"})
    before = snapshot("tree")
    on(SYSTEMS["docker"], "triage", "--effort", 0, "in", "--", target, "@@")
    outcomes = by_name(report(), "outcome")
    assert {name for name in outcomes if outcomes[name] != "passed"} == {"wrong"}
    assert snapshot("tree") == before


@pytest.mark.parametrize("system", [*SYSTEMS, "nothing"])
def test_workers_do_not_see_each_others_files(build, on, system):
    on(SYSTEMS.get(system, "snl"), "triage", "-j", 2, *QUICK, "in", "--",
       awkward(build, "READ_BACK"), "@@")
    result = report()
    assert by_name(result, "outcome") == OUTCOMES
    is_limited = any("only your own inputs" in note for note in result["notes"])
    assert is_limited == (system in ("namespaces", "landlock", "nothing"))


@pytest.mark.parametrize("system", ["whole", "docker"])
def test_a_target_that_the_overlay_cannot_serve_still_runs(build, on, system):
    on(SYSTEMS[system], "triage", "-j", 2, *QUICK, "in", "--", awkward(build, "NEW_FOLDER"), "@@")
    result = report()
    assert by_name(result, "outcome") == OUTCOMES
    if system == "docker":
        assert any("chdir()" in note and "one at a time" in note for note in result["notes"])
        assert [len(Path(group["reproducer"]["path"]).read_bytes()) > 1
                for group in result["groups"]] == [True] * len(result["groups"])


def test_a_target_that_needs_a_server_has_not_passed_without_it(build, monkeypatch):
    command = ("in", "--", awkward(build, "SERVER"), "@@")
    with socket.create_server(("127.0.0.1", 0), backlog=4096) as server:
        monkeypatch.setenv("PORT", str(server.getsockname()[1]))
        assert "--unconfined" in igor("triage", *command, status=1).stderr
        assert by_name(triage("--unconfined", "--effort", 0, *command), "outcome") == OUTCOMES


@pytest.mark.parametrize("habit", ["OFFSET", "POOL", "DEADLINE", "EARLY_FILE", "OWN_PID",
                                   "WORK_FOLDER", "READ_BACK", "TIMER", "LAZY_HEAP"])
def test_shortcuts_give_the_results_of_fresh_processes(build, habit):
    command = ("--effort", 0, "in", "--", awkward(build, habit), "@@")
    write_files("in", {f"{letter}-{n}": f"{letter}{n}" for letter in "AB" for n in range(10)})
    quick = triage(*command)
    fresh = triage(*command, folder="fresh", env=os.environ | {"IGOR_ALWAYS_FRESH": "1"})
    assert by_name(quick, "outcome") == by_name(fresh, "outcome")
    assert by_name(quick, "outcome").items() >= OUTCOMES.items()
    assert partition(by_name(quick, "group")) == partition(by_name(fresh, "group"))
    assert len(quick["groups"]) == 1
