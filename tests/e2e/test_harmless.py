"""igor's commands replace and remove only what they wrote."""

import os
import subprocess
from pathlib import Path

import pytest
from harness import igor, triage, write_causes, write_files

MINE = "the user's own"


@pytest.fixture
def reader():
    """Crashes on an A in the file that it is given."""
    write_files(".", {"in/a": "A", "t.c": """#include <stdio.h>
int main(int argc, char **argv)
{
    return fgetc(fopen(argv[1], "r")) == 'A' ? *(volatile int *)0 : 0;
}
"""})
    subprocess.run("gcc -g t.c -o t", shell=True, check=True)
    return ("--effort", 0, "in", "--", "./t", "@@")


def tree():
    return {path: os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
            for path in Path().rglob("*") if path.parts[0] != "cache"}


def refused(*words):
    before = tree()
    return "is in the way" in igor(*words, status=1).stderr and tree() == before


@pytest.mark.parametrize("name", ["job.cfg", "-it's a/job && more"])
def test_a_fixed_input_path_is_given_back(reader, name):
    write_files(".", {name: MINE})
    [bug] = triage(f"--input-file={name}", *reader)["groups"]
    for prepare in (lambda: None, lambda: os.remove(name), lambda: os.symlink("nowhere", name)):
        prepare()
        before = tree()
        pasted = subprocess.run(["bash", "-c", bug["reproducer"]["command"]], cwd="/")
        assert pasted.returncode == 139 and tree() == before
    assert "SIGSEGV" in igor("debug", bug["id"], input="continue\n").stdout and tree() == before


def test_a_program_with_an_equals_sign_in_its_path_is_no_variable(reader):
    os.renames("t", "CC=gcc/t")
    [bug] = triage("--effort", 0, "in", "--", "CC=gcc/t", "@@")["groups"]
    assert subprocess.run(["bash", "-c", bug["reproducer"]["command"] + "; exit"]).returncode == 139
    assert "SIGSEGV" in igor("debug", bug["id"], input="continue\n").stdout


def test_export_takes_a_free_name(reader):
    triage("--suffix", ".png", *reader)
    first = Path(igor("export", "corpus").stdout.strip())
    first.write_text(MINE)
    first.with_stem(first.stem + "-2").symlink_to("nowhere")
    for _ in range(2):
        assert igor("export", "corpus").stdout.strip() == str(first.with_stem(first.stem + "-3"))
    assert first.read_text() == MINE and len(os.listdir("corpus")) == 3


@pytest.mark.parametrize("name", ["report.html", "groups/abc123/report.txt", "side", "side/notes"])
def test_a_triage_refuses_a_folder_with_someones_files(reader, name):
    write_files("igor-out", {name: MINE})
    assert refused("triage", *reader)


def test_a_triage_writes_through_no_link(reader):
    [bug] = triage(*reader)["groups"]
    for name in ("report.html", "groups", f"groups/{bug['id']}", "igor.db", ".igor.db.lock"):
        path = Path("igor-out", name)
        path.rename("moved")
        path.symlink_to(Path("moved").absolute())
        assert refused("triage", *reader)
        path.unlink()
        os.rename("moved", path)
    Path("igor-out/report.html").write_text(MINE)
    assert refused("triage", *reader)


def test_a_triage_leaves_the_users_files_in_a_groups_folder(reader):
    [bug] = triage("--suffix", ".png", *reader)["groups"]
    folder = write_files(f"igor-out/groups/{bug['id']}", {"reproducer.c": "", "original.c": ""})
    triage(*reader)
    assert sorted(os.listdir(folder)) == [
        "original", "original.c", "report.txt", "reproducer", "reproducer.c"]


@pytest.mark.parametrize("command", ["reduce", "trace"])
def test_a_batch_replaces_only_its_own_output(reader, command):
    words = (command, "-o", "out", *reader[2:])
    igor(*words)
    igor(*words)
    Path("out/a").write_text(MINE)
    assert refused(*words)
    os.remove("out/a")
    os.symlink("nowhere", "out/a")
    assert refused(*words)


def test_side_findings_replace_nothing(causes):
    write_causes("in", [4], [1], [2])
    write_files(".", {"side/side-0123abcd": MINE, "out/other": MINE})
    assert refused("reduce", "-o", "out", "--side", "side", "in", "--", causes)


def test_the_kernel_replaces_only_a_kernel():
    write_files(".", {"traces/a": "0x10\n0x20\n", "traces/b": "0x10\n0x30\n"})
    for path in ("kernel", "kernel", "/dev/stdout"):
        igor("cluster", "traces", "--kernel", path)
    assert refused("cluster", "traces", "--kernel", "traces/a")


def test_json_passes_no_control_character_of_a_name(reader):
    os.rename("in/a", "in/\x9b\u202e")
    triage(*reader)
    assert r'"in/\u009B\u202E"' in igor("verify", "--format", "json", *reader[3:], status=3).stdout
