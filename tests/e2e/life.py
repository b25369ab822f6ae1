"""Builds of targets/life/life.c, and what the tests of a bug's life read from a folder."""

import shutil
import subprocess
from pathlib import Path

from harness import report

FUNCTIONS = {"read_name": "a", "scale": "b", "check_sum": "c", "store_total": "d",
             "pick_codec": "e", "clear_header": "x"}
REFUSALS = {"usage": ("usage: life --strict FILE", 2), "config": ("cannot open life.conf", 1)}
BREAKAGES = [*REFUSALS, "library"]


def install(program):
    Path("life").unlink(missing_ok=True)
    shutil.copy(program, "life")


def install_build(build, bugs, flags=""):
    """Makes ./life a build that has these bugs."""
    install(build(f"""gcc -g -DBUGS='"{bugs}"' {flags} life/life.c"""))


def install_broken(build, breakage):
    """Makes ./life a build that takes no input. Returns what it says."""
    if breakage == "library":
        library = build("gcc -shared -fPIC -Wl,-soname,libgone.so life/witness.c")
        install_build(build, "", f"-Wl,--no-as-needed {library}")
        return "libgone.so"
    words, status = REFUSALS[breakage]
    install_build(build, "", f"""-DREFUSAL='"{words}"' -DREFUSAL_STATUS={status}""")
    return words


def bug_of(group):
    return FUNCTIONS[group["stack"][0]["function"]]


def by_bug(groups, member):
    assert len(set(map(bug_of, groups))) == len(groups)
    return {bug_of(group): group[member] for group in groups}


def snapshot(folder="igor-out"):
    """All the results that the folder tells. The store may take in files with no change to that."""
    told = report(folder)
    told["inputs"] = [row for row in told["inputs"] if row["outcome"] != "error"]
    return told, {path: path.read_bytes() for path in Path(folder).rglob("*")
                  if path.is_file() and "igor.db" not in path.name}


def reproduces(group, **options):
    """Whether the printed command ends in the group's signal."""
    done = subprocess.run(["bash", "-c", f"({group['reproducer']['command']}); kill -l $?"],
                          capture_output=True, text=True, **options)
    return done.stdout.split()[-1:] == [group["signal"].removeprefix("SIG")]
