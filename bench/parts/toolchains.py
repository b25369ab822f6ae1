"""How well igor groups the builds of other compilers than the one that the sets were made with."""

import os
import shutil
import subprocess
import tarfile
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

import product
import sets
import tables
import targets

EXAMPLE = targets.HERE.parent / "examples"
INPUTS_A_BUG = 8
OPTIONS = ("--effort", 0, "--timeout", "1s")


def compilers() -> list[str]:
    """The sets' own clang, Debian's newer one, and the paths in IGOR_BENCH_COMPILERS."""
    named = filter(None, os.environ.get("IGOR_BENCH_COMPILERS", "").split(":"))
    return ["clang", *filter(shutil.which, ["clang-19"]), *named]


def title_of(compiler: str) -> str:
    version = subprocess.check_output([compiler, "-dumpversion"], text=True)
    return f"{'clang' if is_clang(compiler) else 'gcc'} {version.split('.')[0].strip()}"


def is_clang(compiler: str) -> bool:
    return "clang" in Path(compiler).name


def flags_of(compiler: str) -> Iterator[str]:
    has_lld = is_clang(compiler) and os.path.exists(Path(compiler).with_name("ld.lld"))
    yield "-O2 -g"
    yield "-O2 -g -flto" + " -fuse-ld=lld" * has_lld
    yield "-O2 -gline-tables-only" if is_clang(compiler) else "-O2 -g1"


def bug_f(inputs: Path, labels: dict[str, str], command: list[str]) -> tuple[float, int, int]:
    """Of the inputs that crash on this build; then the numbers of groups and of hidden bugs."""
    done = product.triage(inputs, command, *OPTIONS)
    score = done.score({name: bug for name, bug in labels.items() if name in done.groups})
    return score["bug-F"], int(score["groups"]), int(score["hidden"])


def print_row(compiler: str, flags: str, findings: Path, folders: list[Path]) -> None:
    title, sprite = f"{title_of(compiler)}, `{flags}`", product.new_folder() / "sprite"
    flags += " -fsanitize=address"
    if subprocess.run([compiler, *flags.split(), EXAMPLE / "sprite.c", "-o", sprite],
                      capture_output=True).returncode:
        return tables.row(title, "does not build")
    example = bug_f(findings, sets.labels(EXAMPLE), [str(sprite), "@@"])
    results = []
    for folder in folders:
        labels = sets.first_of_each_bug(folder, INPUTS_A_BUG)
        command = targets.build(folder, targets.add_kind(compiler, flags))
        results.append(bug_f(product.subset(folder, labels), labels, command))
    scores, groups, hidden = zip(*results)
    tables.row(title, *example[:2], *scores, mean(scores), sum(hidden), sum(groups))


def toolchains(folders: list[Path]) -> None:
    """Bug-F of each compiler's ASan builds, on the example and 8 inputs of each bug of a set"""
    unpacked = product.new_folder()
    with tarfile.open(EXAMPLE / "findings.tar.xz") as archive:
        archive.extractall(unpacked)
    tables.header("build", "example", "its groups", *(folder.name for folder in folders), "mean",
                  "hidden", "groups")
    for compiler in compilers():
        for flags in flags_of(compiler):
            print_row(compiler, flags, unpacked / "findings", folders)
