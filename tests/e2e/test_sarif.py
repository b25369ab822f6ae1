"""SARIF names each file as the repository does."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import igor, write_files

SOURCES = {
    "repo/.git/HEAD": "",
    "repo/src/a b#é.c": '#include "../../other/get.h"\n'
                        "int main(void)\n{\n    return get(0) + 1;\n}\n",
    "other/get.h": "int get(int *at)\n{\n    return *at;\n}\n",
    "in/crash": "x"}
INSIDE = {"uri": "src/a%20b%23%C3%A9.c", "uriBaseId": "%SRCROOT%"}


@pytest.fixture(autouse=True)
def tree(in_own_folder):
    write_files(".", SOURCES)
    Path("repo/build").mkdir()
    Path("link").symlink_to("repo")
    Path("repo/alias").symlink_to("src")


def shell_in(folder):
    return {"cwd": folder, "env": os.environ | {"PWD": os.path.abspath(folder)}}


def triage_in(folder, built_in="repo/build", source="../src", flags=()):
    top = Path.cwd()
    subprocess.run(["gcc", "-g", *flags, f"{source}/a b#é.c", "-o", top / "target"], check=True,
                   **shell_in(built_in))
    igor("triage", "--effort", 0, "-o", top / "out", top / "in", "--", top / "target",
         **shell_in(folder))


def sarif_in(folder):
    printed = igor("report", Path("out").absolute(), "--format", "sarif", **shell_in(folder)).stdout
    return json.loads(printed)["runs"][0]


def stack_of(run):
    return [frame["location"].get("physicalLocation", {}).get("artifactLocation")
            for frame in run["results"][0]["stacks"][0]["frames"]]


@pytest.mark.parametrize("built_in, source, triaged_in, reported_in", [
    ("repo/build", "../src", "repo", "repo"),
    ("repo/build", "../src", "repo/build", "."),
    ("link/build", "../alias", "link/build", "link"),
    ("repo/build", "../src", "other", "repo/src")])
def test_uris_start_at_the_repositorys_root(built_in, source, triaged_in, reported_in):
    triage_in(triaged_in, built_in, source)
    run = sarif_in(reported_in)
    assert run["originalUriBaseIds"]["%SRCROOT%"]["uri"] == Path("repo").resolve().as_uri() + "/"
    assert stack_of(run) == [{"uri": Path("other/get.h").resolve().as_uri()}, INSIDE]
    assert run["results"][0]["locations"][0]["physicalLocation"] == {
        "artifactLocation": INSIDE,
        "region": {"startLine": 4, "startColumn": 12, "endLine": 4, "endColumn": 23}}


def test_the_build_folder_may_be_gone():
    triage_in("repo/build")
    shutil.rmtree("repo/build")
    assert stack_of(sarif_in("."))[1] == INSIDE


def test_a_relative_name_counts_only_if_the_file_is_there():
    triage_in("repo/build", flags=[f"-ffile-prefix-map={Path('repo').resolve()}=."])
    assert stack_of(sarif_in("."))[1] == INSIDE
    shutil.rmtree("repo/src")
    assert stack_of(sarif_in("."))[1] is None
