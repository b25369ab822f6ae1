"""The output folder and the reports hold no value of a variable that may be a secret."""

import os
import subprocess
from pathlib import Path

import pytest
from harness import igor, triage, write_files

SECRET = "made-up-7f3a91"
WITH_SECRET = os.environ | {"DEPLOY": SECRET}


def compile_target(ending):
    write_files(".", {"in/a": "A", "t.c": f"""#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int main(int argc, char **argv)
{{
    const char *value = getenv("DEPLOY");
    if (strcmp(value + 8, "7f3a91") || fgetc(fopen(argv[1], "r")) != 'A')
        return 0;
    {ending};
}}
"""})
    subprocess.run("gcc -g t.c -o t", shell=True, check=True)


def everything_written():
    formats = ("text", "tsv", "json", "markdown", "html", "sarif")
    return "".join([igor("report", "--format", each).stdout for each in formats] + [
        path.read_text("latin-1") for path in Path("igor-out").rglob("*") if path.is_file()])


@pytest.mark.parametrize("command", [
    ("env", f"DEPLOY={SECRET}", "./t", "@@"), ("sh", "-c", f"DEPLOY='{SECRET}' exec ./t @@")])
def test_a_command_takes_its_secret_from_the_environment(command):
    compile_target("abort()")
    [bug] = triage("--effort", 0, "in", "--", *command)["groups"]
    assert SECRET not in everything_written()
    paste = ["bash", "-c", bug["reproducer"]["command"] + "; exit"]
    assert subprocess.run(paste, env=WITH_SECRET).returncode == 134
    assert "DEPLOY: " in subprocess.run(paste, capture_output=True, text=True).stderr
    assert "DEPLOY is not set" in igor("debug", bug["id"], status=1).stderr
    assert "SIGABRT" in igor("debug", bug["id"], input="continue\n", env=WITH_SECRET).stdout


@pytest.mark.parametrize("launcher", [(), ("env", f"DEPLOY={SECRET}")])
def test_a_secret_that_the_target_prints_is_masked(launcher):
    compile_target('fprintf(stderr, "as %s\\n", value); __assert_fail(value, "t.c", 1, "main")')
    triage("--effort", 0, "in", "--", *launcher, "./t", "@@", env=None if launcher else WITH_SECRET)
    written = everything_written()
    assert SECRET not in written and "as " + "*" * len(SECRET) in written


def test_last_words_are_masked():
    script = 'echo "no access for $DEPLOY"; exit 1'
    done = igor("triage", write_files("in", {"a": "A"}), "--", "sh", "-c", script, status=1,
                env=WITH_SECRET)
    assert "no access for ***" in done.stderr
    assert SECRET.encode() not in Path("igor-out/igor.db").read_bytes()
