"""Builds a set's target: an old release as it is, or a program with some of its checks removed."""

import hashlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
CACHE = Path(os.environ.get("IGOR_BENCH_CACHE", Path(tempfile.gettempdir()) / "igor-bench"))

ASAN = "-O1 -g -fno-omit-frame-pointer -fsanitize=address"

# kind: (C compiler, C++ compiler, flags, whether a fuzzing engine supplies main)
KINDS = {
    "asan": ("clang", "clang++", ASAN, False),
    "gcc-asan": ("gcc", "g++", ASAN, False),
    "gcc-O0": ("gcc", "g++", ASAN.replace("-O1", "-O0"), False),
    "afl": ("afl-clang-fast", "afl-clang-fast++", ASAN, False),
    "libfuzzer": ("clang", "clang++", ASAN.replace("=address", "=fuzzer,address"), True),
    "plain": ("gcc", "g++", "-O2 -g", False),
    "switch": ("clang", "clang++", f"-O1 -fsanitize=address -include {HERE}/programs/switch.h",
               False),
}


def add_kind(cc: str, flags: str) -> str:
    """Names a kind of build by another compiler, whose C++ driver lies beside it."""
    kind = "other-" + hashlib.sha256(repr((cc, flags)).encode()).hexdigest()[:8]
    cxx = Path(cc).with_name(Path(cc).name.replace("clang", "clang++").replace("gcc", "g++"))
    KINDS[kind] = (cc, str(cxx), flags, False)
    return kind


def run(command: str, **options: Any) -> None:
    done = subprocess.run(command, shell=True, text=True, errors="replace", stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, **options)
    if done.returncode:
        sys.exit(f"failed: {command}\n{done.stdout[-3000:]}")


def load_program(name: str, root: Path) -> dict[str, Any]:
    for folder in (root / "programs", HERE / "programs"):
        if (folder / f"{name}.json").exists():
            program: dict[str, Any] = json.loads((folder / f"{name}.json").read_text())
            return program | {"name": name, "folder": folder}
    sys.exit(f"no program named {name}")


def is_natural(folder: Path) -> bool:
    return (folder / "bugs.tsv").exists()


def spec_of(folder: Path) -> dict[str, Any]:
    if is_natural(folder):
        sys.exit(f"this needs a set of removed checks; {folder.name} is a natural set, which has "
                 "only its unchanged asan build")
    spec: dict[str, Any] = json.loads((folder / "set.json").read_text())
    return spec


def program_of(folder: Path) -> dict[str, Any]:
    return load_program(spec_of(folder)["program"], folder.parent.parent)


def unpack(program: dict[str, Any]) -> Path:
    """Downloads the program's Debian package, once, and returns where it lies unpacked."""
    folder: Path = CACHE / "packages" / program["name"]
    if not (folder / ".done").exists():
        run(f"rm -rf '{folder}' && mkdir -p '{folder}'")
        download = f"apt-get download {program['package']}"
        run(f"{download} || (apt-get update && {download})", cwd=folder)
        run(f"dpkg -x *.deb . && {program.get('setup', 'true')}", cwd=folder)
        (folder / ".done").touch()
    return folder


def switch_edit(file: str, start: int, end: int, number: int) -> tuple[str, int, int, str, str]:
    """Lets each run choose whether that check is removed."""
    return file, start, end, "((", f") && bench_check_kept({number}))"


def compile_with(program: dict[str, Any], edits: list[tuple[str, int, int, str, str]], out: Path,
                 cc: str, cxx: str, flags: str, main: str) -> None:
    """Each edit is (file name, start, end, before, after): the bytes start..end get wrapped."""
    package, sources = unpack(program), out.parent / "src"
    sources.mkdir(parents=True, exist_ok=True)
    for source in map(Path, program["sources"]):
        text = (package / source).read_bytes()
        own_edits = (edit for edit in edits if edit[0] == source.name)
        for _, start, end, before, after in sorted(own_edits, reverse=True):
            text = text[:start] + before.encode() + text[start:end] + after.encode() + text[end:]
        (sources / source.name).write_bytes(text)
    run(program["compile"], env=os.environ | {
        "CC": cc, "CXX": cxx, "CFLAGS": flags + " -w", "MAIN": main, "OUT": str(out),
        "SRC": str(sources), "PKG": str(package), "PROGRAMS": str(program["folder"]),
        "AFL_QUIET": "1", "AFL_DONT_OPTIMIZE": "1"})


def build_natural(folder: Path, kind: str = "asan") -> list[str]:
    out = CACHE / folder.name / kind / "target"
    if not out.exists():
        cc, cxx, flags, _ = KINDS[kind]
        run(shlex.join([str(folder / "build"), str(out.parent)]),
            env=os.environ | {"CC": cc, "CXX": cxx, "CFLAGS": flags, "FIXES": "0"})
    return [str(out), "@@"]


def build(folder: Path, kind: str, fixed: frozenset[str] = frozenset()) -> list[str]:
    """Builds the set in `folder` with every bug but the `fixed` ones, and returns its command."""
    if is_natural(folder) and kind == "asan" and not fixed:
        return build_natural(folder)
    spec, program = spec_of(folder), program_of(folder)
    cc, cxx, flags, engine_main = KINDS[kind]
    if engine_main and program.get("own_main"):
        sys.exit(f"{folder.name} has its own main, so it has no {kind} build")
    if unknown := fixed - {bug["id"] for bug in spec["bugs"]}:
        sys.exit(f"{folder.name} has no bug {', '.join(sorted(unknown))}")
    edits = [(bug["file"], bug["start"], bug["end"], "((void)(", "), 0)") for bug in spec["bugs"]
             if bug["id"] not in fixed]
    if kind == "switch":
        edits = [switch_edit(bug["file"], bug["start"], bug["end"], int(bug["id"][1:]))
                 for bug in spec["bugs"]]
    version = hashlib.sha256(repr((edits, flags)).encode()).hexdigest()[:8]
    out = CACHE / folder.name / f"{kind}-{version}" / spec["program"]
    if not out.exists():
        for source in program["sources"]:
            digest = hashlib.sha256((unpack(program) / source).read_bytes()).hexdigest()
            if digest != spec["sha256"][Path(source).name]:
                sys.exit(f"{source} of {program['package']} is not the version that this set was "
                         "labelled on")
        main = "" if engine_main or program.get("own_main") else f"{HERE}/programs/file_main.c"
        if kind == "switch":
            main += f" {HERE}/programs/switch.c"
        compile_with(program, edits, out, cc, cxx, flags, main)
    return [str(out), *program.get("arguments", []), *([] if engine_main else ["@@"])]
