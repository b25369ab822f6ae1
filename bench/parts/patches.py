"""`igor fix` on natural bugs."""

import os
import shlex
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import product
import sets
import tables
from parts import natural

SOURCES = (".c", ".cc", ".cpp")
FLAGS = "$(LEVEL) -g -fno-omit-frame-pointer -fsanitize=address"


def record_build(folder: Path, scratch: Path) -> list[list[str]]:
    """Unpacks a set. Returns each compilation that it asks for: its folder, compiler and words."""
    log = scratch / "log"
    compilers = {"CC": scratch / "clang", "CXX": scratch / "clang++"}
    for path in compilers.values():
        path.write_text(f'#!/bin/sh\necho "$PWD {path.name} $*" >>{log}\n')
        path.chmod(0o755)
    subprocess.run([folder / "build", scratch / "source"], check=True, stdout=subprocess.DEVNULL,
                   env=os.environ | {"CFLAGS": "-g"} | {k: str(v) for k, v in compilers.items()})
    return [line.split() for line in log.read_text().splitlines()]


def make_tree(folder: Path) -> Path:
    """A set's sources and harness, with a Makefile that compiles only what has changed."""
    rules: list[str] = []
    for tree, compiler, *words in record_build(folder, product.new_folder()):
        flags = [word for word in words if word[0] == "-" and word not in ("-c", "-o", "-lm")]
        for source in (word for word in words if word.endswith(SOURCES)):
            source = Path(shutil.copy(source, tree)).name if source[0] == "/" else source
            rules.append(f"unit{len(rules)}.o: {source}\n"
                         f"\t{compiler} {FLAGS} {shlex.join(flags)} -MMD -c $< -o $@\n")
    objects = " ".join(f"unit{number}.o" for number in range(len(rules)))
    Path(tree, "Makefile").write_text(f"target: {objects}\n\t{compiler} {FLAGS} $^ -lm -o $@\n"
                                      + "".join(rules) + "-include *.d\n")
    return Path(tree)


def quickest_build(tree: Path) -> str:
    """Old code may link only once its inline functions are inlined."""
    for level in ("-O0", "-O1"):
        if not subprocess.run(["make", "-rB", f"LEVEL={level}"], cwd=tree,
                              capture_output=True).returncode:
            break
    return f"make -r LEVEL={level}"


def patch_set(folder: Path, triaged: Path, into: Path) -> tuple[int, int]:
    """How many bugs the set has, and how many have a patch for their largest group."""
    shutil.copytree(triaged, into, dirs_exist_ok=True)
    labels = sets.labels(folder)
    groups = product.column(product.run(product.IGOR, "report", into, "--format", "tsv").out, 1)
    largest = [Counter(groups[name] for name in labels if labels[name] == bug and name in groups)
               .most_common(1)[0][0] for bug in sorted(set(labels.values()))]
    tree = make_tree(folder)
    product.run(product.IGOR, "fix", "-o", into, "--source", tree, "--build", quickest_build(tree),
                *dict.fromkeys(largest), "--", "./target", "@@")
    return len(largest), sum((into / "patches" / f"{group}.patch").exists() for group in largest)


def patches(folders: list[Path]) -> None:
    """Bugs for which `igor fix` writes a patch that `igor verify` accepts"""
    tables.header("set", "bugs", "patched")
    rows = []
    for folder in folders:
        rows.append(patch_set(folder, natural.triage(folder).folder, product.new_folder()))
        tables.row(folder.name, *rows[-1])
    tables.row("all", *map(sum, zip(*rows)))
