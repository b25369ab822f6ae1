"""The daily work of fixing: verify one group, debug it, export the corpus, find moved sources."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import ASAN, IGOR, ROOT, group_of, igor, report, triage, write_files

SOURCE = (ROOT / "examples" / "sprite.c").read_text().splitlines()


@pytest.fixture
def folder(example):
    shutil.copytree(example.out, "igor-out")


def test_one_group_is_verified(example, folder, patched):
    fixed, other = (group_of(example, bug)["id"] for bug in ("zero-rate", "glyph-index"))
    target = ("--", patched("zero-rate"), "@@")
    shown = igor("verify", "--group", fixed[:4], "--group", fixed, *target).stdout
    assert "1 of 1 bug fixed" in shown and other not in shown
    rows = igor("verify", "--group", fixed, "--format", "tsv", *target).stdout.splitlines()[1:]
    assert [row.split("\t")[1:] for row in rows] == [[fixed, "fixed"]] * list(
        example.labels.values()).count("zero-rate")
    igor("group", "ignore", other)
    igor("verify", "--bisect", "--group", fixed, "--group", other, *target, status=3)
    assert "no group 'zz'" in igor("verify", "--group", "zz", *target, status=1).stderr

    triage("--effort", 0, example.findings, *target)
    igor("verify", "--group", fixed, *target)
    done = igor("verify", "--group", fixed, "--", example.target, "@@", status=3)
    assert "still crashing" in done.stdout


def test_a_build_that_cannot_be_judged_is_skipped(example, folder, build):
    group = ("verify", "--group", group_of(example, "dropped-frame")["id"])
    without_asan = build(f"gcc -g {ROOT}/examples/sprite.c")
    for target, status in (("./not-built", 1), ("/bin/false", 1), (without_asan, 3)):
        igor(*group, "--", target, "@@", status=status)
        igor(*group, "--bisect", "--", target, "@@", status=125)


def test_export_writes_each_bug_once(example, folder, patched):
    result = triage("--effort", 0, example.findings, "--", patched("zero-rate"), "@@")
    listed = igor("export", "tests/corpus").stdout.split()
    files = {path.name[:6]: path for path in Path("tests/corpus").iterdir()}
    assert sorted(map(str, files.values())) == sorted(listed) and len(files) == 6
    for bug in result["groups"] + result["fixed"]:
        assert files[bug["id"]].read_bytes() == Path(bug["reproducer"]["path"]).read_bytes()
    [bug] = result["fixed"]
    assert files[bug["id"]].name == f"{bug['id']}-{bug['title'].replace(' ', '-')}"
    files[bug["id"]].rename(f"tests/corpus/{bug['id']}-renamed")
    igor("export", "tests/corpus")
    assert len(os.listdir("tests/corpus")) == 6
    os.remove(bug["reproducer"]["path"])
    assert "cannot read the reproducer" in igor("export", "other", status=1).stderr
    assert not Path("other").exists()


@pytest.fixture
def table_bug(build):
    """The line of its cause runs four times, on standard input, in a folder with an odd name."""
    write_files(".", {"it's $(here)/in/a": "0129", "it's $(here)/table.c": """#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv)
{
    char *table = calloc(4, 1);
    for (int byte, sum = 0; *argv[1] == '<' && (byte = getchar()) > 0;) {
        int row = byte - '0';
        sum += table[row];
    }
    free(table);
}
"""})
    os.chdir("it's $(here)")
    subprocess.run("gcc -g -fsanitize=address table.c -o table", shell=True, check=True)
    return triage("--effort", 0, "in", "--", "./table", "<")["groups"][0]["id"]


def test_gdb_stops_at_the_cause_and_at_the_fault(table_bug):
    done = subprocess.run([IGOR, "debug", table_bug], text=True, capture_output=True, timeout=100,
                          input="print row\ncontinue\nprint row\n")
    assert "stops at the cause, table.c:" in done.stderr
    cause, fault = done.stdout.split("$1 = 9")
    assert "SIGABRT" not in cause.split("Starting program")[-1]
    assert "SIGABRT" in fault and "$2 = 9" in fault


def test_the_debuggers_command_is_printed(table_bug):
    assert " gdb " in igor("debug", "--print", table_bug).stdout
    line = igor("debug", "--print", "--debugger", "lldb-14", table_bug).stdout
    assert "--line" in line
    assert "not installed" in igor("debug", "--debugger", "no-gdb", table_bug, status=1).stderr
    if shutil.which("lldb-14"):
        line = line.replace(" -- ", " -b -o continue -- ")
        shown = subprocess.run(["bash", "-c", line], text=True, capture_output=True, cwd="/").stdout
        assert "one-shot breakpoint" in shown and "Heap buffer overflow" in shown


def test_sources_that_were_built_elsewhere_are_found(example, build):
    shutil.copy(ROOT / "examples" / "sprite.c", "sprite.c")
    target = build(f"clang {ASAN} -fdebug-prefix-map={Path.cwd()}=/box {Path.cwd()}/sprite.c")
    os.mkdir("in")
    shutil.copy(example.crashes / next(iter(example.labels)), "in")
    words = ("triage", "--effort", 0, "in", "--", target, "@@")
    assert "/box/sprite.c is missing" in igor(*words).stdout
    [group] = report()["groups"]
    assert "is missing" in igor("show", group["id"]).stderr
    line = SOURCE[group["stack"][0]["line"] - 1].strip()
    for command in (("show", group["id"]), ("report", "--format", "markdown")):
        done = igor(*command, "--source-map", "/bo=/", "--source-map", "/box/=.")
        assert line in done.stdout and "missing" not in done.stdout + done.stderr

    igor(words[0], "--source-map", "/box=.", *words[1:])
    [mapped] = report()["groups"]
    assert mapped["id"] == group["id"] and line in mapped["diagnosis"]["text"]
    assert mapped["stack"][0]["file"] == str(Path("sprite.c").resolve())
    os.utime("sprite.c", (0, target.stat().st_mtime + 1))
    assert "newer than the binary" in json.dumps(report()["notes"])
    assert "OLD=NEW" in igor("report", "--source-map", "/box", status=2).stderr
    assert "cannot find" in igor("report", "--source-map", "/box=nowhere", status=1).stderr


def test_every_command_is_in_the_manual_and_completes(example, folder):
    def complete(*words):
        script = (f'. {ROOT}/packaging/igor.bash; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); '
                  '_igor "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"')
        return subprocess.run(["bash", "-c", script, "bash", IGOR, *words], text=True,
                              capture_output=True, check=True).stdout.split()

    manual = Path(IGOR).with_name("igor.1").read_text().replace("\\-", "-")
    commands = [word for word in complete("") if not word.startswith("-")]
    assert {"debug", "export"} <= set(commands)
    for command in commands:
        assert f".SS {command}\n" in manual and "Examples:" in igor(command, "--help").stdout
        assert not [option for option in complete(command, "--") if option not in manual]
    assert complete("show", "--format", "") == ["text", "markdown", "json"]
    assert complete("triage", "--method", "s") == ["site", "stack:full"]
    ids = sorted(group["id"] for group in example.result["groups"])
    assert sorted(complete("debug", "")) == sorted(complete("verify", "--group", "")) == ids


def test_a_pasted_line_is_another_bug():
    source = """#include <stdio.h>
static char make[8], model[8];
int main(void)
{
    int length = getchar() - '0';
    char *volatile end = make + length;
    end[-1] = 0;
    end = model + length;
    end[-1] = 0;
    return 0;
}
"""

    def compile_version(text):
        Path("trim.c").write_text(text)
        subprocess.run("gcc -g -fsanitize=address trim.c -o trim", shell=True, check=True)

    compile_version(source)
    words = ("--effort", 0, write_files("in", {"long": "9"}), "--", "./trim")
    [first] = triage(*words)["groups"]
    compile_version("\n" + source)
    assert "still crashing" in igor("verify", "--", "./trim", status=3).stdout
    compile_version(source.replace("end[-1]", "if (length <= 8) end[-1]", 1))
    assert "crashing differently" in igor("verify", "--", "./trim", status=3).stdout
    assert [bug["id"] for bug in triage(*words)["fixed"]] == [first["id"]]


def test_markdown_keeps_a_quoted_line_whole(example):
    shown = igor("show", "-o", example.out, group_of(example, "palette-index")["id"], "--format",
                 "markdown").stdout
    assert " (`return p[0] | p[1] << 8;`) " in shown and "``" not in shown.split("###")[0]
