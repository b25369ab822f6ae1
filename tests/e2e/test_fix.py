"""igor fix. A script stands in for a coding assistant."""

import base64
import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness import group_of, igor, report, start_igor, triage, wait_until, write_files

BUILD = "cc -g -w main.c -o target"
TARGET = ("--", "./target", "@@")
MAIN = """#include <stdio.h>
#include "share.h"
int main(int argc, char **argv)
{
    FILE *file = fopen(argv[1], "rb");
    int kind = fgetc(file), parts = fgetc(file), boxes = fgetc(file);
    fclose(file);
    if (boxes < 0)
        return 1;
    /* one */
    if (kind == 'a')
        printf("%d\\n", 100 / parts);
    /* two */
    if (kind == 'b')
        printf("%d\\n", share(boxes));
    return 0;
}"""
SHARE = "static int share(int boxes)\n{\n    return 200 / boxes;\n}\n"
CURE_A = "sed -i 's|100 / parts|parts ? & : 0|' main.c"
CURE_B = "sed -i 's|200 / boxes|boxes ? & : 0|' share.h"


def set_up(files=None, build=BUILD, folder="igor-out"):
    """Triages a program with two bugs, and returns their ids."""
    write_files("src", files or {"main.c": MAIN, "share.h": SHARE})
    subprocess.run(build, shell=True, check=True, cwd="src", stdout=subprocess.DEVNULL)
    write_files("found", {"crashes/a": b"a\0\1", "crashes/b": b"b\1\0"})
    write_files("passing", {"a": b"a\2\2", "b": b"b\2\2"})
    result = triage("--effort", 0, "--passing", "passing", "found/crashes", "--", "src/target",
                    "@@", folder=folder)
    return [item["group"] for item in result["inputs"]]


def fix(*words, build=BUILD, **options):
    return igor("fix", "--source", "src", "--build", build, *words, *TARGET, **options)


def snapshot(folder="src"):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns)
            for path in Path(folder).rglob("*") if path.is_file()}


def patch_text(name):
    return Path(f"igor-out/patches/{name}.patch").read_bytes().decode()


def applied(name, tool):
    shutil.rmtree("applied", ignore_errors=True)
    shutil.copytree("src", "applied", symlinks=True)
    subprocess.run(tool.split(), input=patch_text(name).encode(), check=True, cwd="applied")
    return Path("applied")


def is_running(pid_file):
    return Path("/proc", Path(pid_file).read_text().strip()).exists()


@pytest.fixture
def notes(tmp_path_factory):
    """A folder that a build can write to."""
    return tmp_path_factory.mktemp("notes")


def test_own_proposal_for_a_target_that_was_built_elsewhere(example):
    shutil.copytree(example.out, "igor-out")
    bug = group_of(example, "zero-rate")["id"]
    source = Path(group_of(example, "zero-rate")["stack"][0]["file"])
    write_files("src", {"lib/sprite.c": source.read_text()})
    before = snapshot()
    fix(bug, build="clang -g -fsanitize=address lib/sprite.c -o target")
    assert snapshot() == before
    assert "tested proposal" in patch_text(bug) and "division-by-zero" in patch_text(bug)
    assert "rate == 0" in (applied(bug, "git apply") / "lib/sprite.c").read_text()


def test_patches_apply_alone_and_together_with_both_tools():
    name, text = "my main.c", MAIN.replace("\n", "\r\n")
    build = f"cc -g -w '{name}' -o target"
    a, b = set_up({name: text, "share.h": SHARE}, build)
    fix("--with", rf"sed -i 's|100 / parts|parts ? & : 0|; s|^}}$|}} /* end */|' '{name}'", a,
        build=build)
    fix("--with", f"sed -i 's|/. two ./|boxes += !boxes;|' '{name}'", b, build=build)
    with_a = text.replace("100 / parts", "parts ? 100 / parts : 0") + " /* end */"
    expected = {a: with_a, b: text.replace("/* two */", "boxes += !boxes;"),
                "all": with_a.replace("/* two */", "boxes += !boxes;")}
    for tool in ("git apply --whitespace=nowarn", "patch -s -p1"):
        for patch, wanted in expected.items():
            assert (applied(patch, tool) / name).read_bytes().decode() == wanted


def test_a_rejection_is_handed_back_and_products_stay_out(notes):
    # The Makefile does not know of the header, and its log is text that the user has too.
    makefile = f"target: main.c\n\t{BUILD}\n\techo built >> build.log\n"
    _, b = set_up({"main.c": MAIN, "share.h": SHARE, "Makefile": makefile}, "make")
    write_files(notes, {"assistant": f"""n=$(ls {notes} | grep -c brief); cat > {notes}/brief$n
        case $n in
        0) echo nonsense >> share.h ;;
        1) sed -i 's/200/300/' share.h ;;
        2) {CURE_B}; make -B; echo plan > notes.txt ;;
        esac"""})
    fix("--with", f"sh {notes}/assistant", b, build="make")
    first, second, third = ((notes / f"brief{n}").read_text() for n in range(3))
    assert first.startswith(igor("show", "--format", "markdown", b).stdout[:200])
    assert "rejected" not in first and "the build failed" in second
    assert "+    return 300 / boxes;" in third
    assert re.findall(r"^\+\+\+ (.*)", patch_text(b), re.M) == ["b/share.h"]
    assert "nonsense" not in patch_text(b)


def test_a_bug_without_a_patch_says_why():
    a, b = set_up()
    said = fix("--with", CURE_A, status=3).stdout
    assert "Patched 1 of 2 bugs" in said
    assert said.count("the change that --with made to main.c:") == 3
    assert sorted(path.stem for path in Path("igor-out/patches").glob("*.patch")) == sorted(
        [a, "all"])
    igor("group", "ignore", b)
    fix("--with", CURE_A)
    assert "out of credit" in fix("--with", "echo out of credit; exit 9", b, status=3).stdout


def test_a_replaced_binary_is_no_patch():
    a, _ = set_up()
    said = fix("--with", f"cp main.c kept; {CURE_A}; {BUILD}; mv kept main.c", a, status=3).stdout
    assert "changed no source" in said


def test_an_earlier_attempt_does_not_stay_in_an_object_file():
    makefile = "CFLAGS = -g -w\ntarget: main.o share.o\n\tcc $^ -o $@\n"
    _, b = set_up({"main.c": MAIN, "share.h": "int share(int);\n", "Makefile": makefile,
                   "share.c": SHARE.replace("static ", "")}, "make")
    cure = CURE_B.replace("share.h", "share.c")
    assistant = f"""if grep -q rejected; then touch share.c; echo >> main.c
        else {cure}; echo 'int main;' >> share.c; fi"""
    said = fix("--with", assistant, b, build="make", status=3).stdout
    assert " ".join(said.split()).count("still fails") == 2


def test_the_sources_are_never_changed():
    a, _ = set_up({"real/main.c": MAIN, "share.h": SHARE}, "cc -g -w -I. real/main.c -o target",
                  "src/out")
    source = Path("src").resolve()
    Path("src/main.c").symlink_to(source / "real/main.c")
    Path("way").symlink_to(source)
    before = snapshot("src/real")
    attempts = f"echo >> {source}/real/main.c; rm {source.parent}/way/real/main.c"
    fix("-o", "src/out", "--with", f"{attempts}; {CURE_A} --follow-symlinks", a,
        build=f"{attempts}; test ! -e out && {BUILD}")
    assert snapshot("src/real") == before
    assert "+++ b/real/main.c" in Path(f"src/out/patches/{a}.patch").read_text()


def test_a_build_folder_with_absolute_paths_builds_the_copy():
    source = Path("src").resolve()
    makefile = f"../target: {source}/main.c\n\tcc -g -w -I{source} $< -o {source}/target\n"
    a, _ = set_up({"main.c": MAIN, "share.h": SHARE, "build/Makefile": makefile}, "make -C build")
    before = snapshot()
    fix("--with", CURE_A, a, build="make -C build")
    assert snapshot() == before


def test_errors_name_their_cause(notes):
    set_up()
    for build, words in {"echo no such header; exit 2": "exit status 2. Its output ends:\nno such",
                         "rm target": "the target ./target is not in the copy",
                         f"{CURE_A}; {CURE_B}; {BUILD}": "does not show any of the bugs"}.items():
        assert words in fix("--with", "true", build=build, status=1).stderr
    hang = f"setsid sleep 100 & echo $! > {notes}/pid; echo waiting; sleep 100"
    said = fix("--build-timeout", "300ms", build=hang, status=1).stderr
    assert "did not end within" in said and "waiting" in said and not is_running(notes / "pid")
    assert "--source" in igor("fix", "--build", "make", *TARGET, status=2).stderr
    assert "no folder gone" in igor("fix", "--source", "gone", "--build", "make", *TARGET,
                                    status=1).stderr


def test_a_patch_that_the_user_has_edited_stays():
    a, _ = set_up()
    fix("--with", CURE_A, a)
    edited = patch_text(a) + "mine\n"
    write_files("igor-out/patches", {f"{a}.patch": edited})
    assert "is in the way" in fix("--with", CURE_A, a, status=1).stderr
    assert patch_text(a) == edited


def test_an_interrupted_run_leaves_nothing_and_resumes(notes):
    set_up()
    (notes / "tmp").mkdir()
    build = f"cat main.c share.h | grep -c ' ? ' >> {notes}/builds; {BUILD}"
    assistant = f"""if [ ! -e {notes}/first ]; then touch {notes}/first; exec {CURE_A}; fi
        if [ ! -e {notes}/pid ]; then echo $$ > {notes}/pid; sleep 100; fi; {CURE_B}"""
    first = next(item["group"] for item in report()["inputs"])
    ids = [first] + [group["id"] for group in report()["groups"] if group["id"] != first]
    running = start_igor("fix", "--source", "src", "--build", build, "--with", assistant, *ids,
                         *TARGET, env={**os.environ, "TMPDIR": str(notes / "tmp")})
    wait_until(lambda: (notes / "pid").exists() and (notes / "pid").read_text())
    running.send_signal(signal.SIGINT)
    assert running.wait() == -signal.SIGINT
    assert not is_running(notes / "pid") and not list((notes / "tmp").iterdir())
    (notes / "builds").unlink()
    fix("--with", assistant, *ids, build=build)
    # The number of cures in each build: the copy, the second bug's patch, and both.
    assert (notes / "builds").read_text().split() == ["0", "1", "2"]


def test_two_changes_that_cure_two_groups_are_shown_and_not_joined():
    a, b = set_up()
    fix("--with", f"{CURE_A}; {CURE_B}", a)
    result = triage("--effort", 0, "found/crashes", "--", "src/target", "@@")
    groups = {group["id"]: group for group in result["groups"]}
    assert groups[a]["patch"]["path"] == f"igor-out/patches/{a}.patch"
    assert groups[a]["patch"]["cures"] == [b] and groups[b]["cured_by"] == [a]
    for shown in (igor("report").stdout, igor("show", a).stdout,
                  igor("report", "--format", "markdown").stdout,
                  Path("igor-out/report.html").read_text()):
        assert f"It also cures {b}." in " ".join(shown.split())


def test_one_change_that_cures_two_groups_joins_them():
    a, b = set_up()
    fix("--with", "sed -i 's|/. one ./|parts += !parts, boxes += !boxes;|' main.c", a, b)
    result = triage("--effort", 0, "found/crashes", "--", "src/target", "@@")
    assert [(group["id"], group["aliases"]) for group in result["groups"]] == [(a, [b])]
    assert f"also cured {b}, so igor joined them" in " ".join(igor("show", a).stdout.split())


def test_the_brief_stands_alone():
    write_files("src", {"main.c": MAIN, "share.h": SHARE})
    subprocess.run("git init -q && git add . && git -c user.name=a -c user.email=a@example.org "
                   "commit -qm first && git tag v7.1", shell=True, check=True, cwd="src")
    a, _ = set_up()
    page = igor("show", "--format", "markdown", a).stdout
    assert "v7.1" in page and json.loads(igor("report", "--format", "json").stdout)["igor"] in page
    assert "    11      if (kind == 'a')\n>   12          printf" in page
    assert base64.b64decode(re.search(r"echo '(.*)' \| base64", page)[1]) == Path(
        f"igor-out/groups/{a}/reproducer").read_bytes()
