"""Makes a labelled set: finds checks whose removal crashes a program, and inputs that show it."""

import argparse
import dataclasses
import hashlib
import io
import json
import os
import random
import subprocess
import tarfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import targets
from maker import checks
from maker.explorer import CRASHED, OPTIONS, PASSED, Explorer
from maker.search import Search

BUGS, PASSING = 20, 300


def grow_corpus(program: dict[str, Any], seeds: Path, work: Path, seconds: int) -> list[bytes]:
    corpus, fuzzer = work / "corpus", work / "fuzzer" / "fuzzer"
    if not corpus.exists() and not program.get("own_main"):
        targets.compile_with(program, [], fuzzer, "clang", "clang++", "-O1 -fsanitize=fuzzer", "")
        corpus.mkdir()
        # In short rounds, since libFuzzer stops at a crash, and may deadlock over a timeout.
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            subprocess.run(["timeout", "-s", "KILL", "10", fuzzer, "-timeout=1", "-max_len=8192",
                            "-malloc_limit_mb=256", corpus, seeds], cwd=work, capture_output=True)
    return [path.read_bytes() for path in sorted([*seeds.iterdir(), *corpus.glob("*")])]


def labelled(search: Search, bug: int, removed: list[int]) -> Iterator[bytes]:
    """The inputs that crash under the same stack with all checks removed as with this one alone,
    and pass once it is put back."""
    run, others = search.explorer.run, [check for check in removed if check != bug]
    return (data for data, alone in search.bugs[bug].inputs.items()
            if (every := run(data, removed)).status == CRASHED and every.stack == alone.stack
            and run(data, others).status == PASSED)


def choose_bugs(search: Search) -> list[int]:
    """Prefers those that crash at several sites or share one, as the first five sets do. One that
    would mask another, or break many passing inputs, is left out."""
    sharing = Counter(site for bug in search.bugs.values() for site in bug.sites())
    hard = {check: len(bug.sites()) > 1 or any(sharing[site] > 1 for site in bug.sites())
            for check, bug in search.bugs.items()}
    sample, chosen = random.sample(search.passing, min(40, len(search.passing))), list[int]()
    for check in sorted(hard, key=lambda check: random.random() / (3 if hard[check] else 1)):
        if len(chosen) == BUGS:
            break
        broken, removed = search.count_broken(sample, check), [check, *chosen]
        masks_none = (any(labelled(search, bug, removed)) for bug in removed)
        if broken <= len(sample) / 10 and all(masks_none):
            chosen.append(check)
    return sorted(chosen)


def crashes(command: list[str], path: Path, data: bytes) -> bool:
    """Whether it crashes the real build. The search lets huge allocations fail, but by default ASan
    stops at the first, so an input that asks for one would not reach its bug."""
    path.write_bytes(data)
    options = OPTIONS + ":allocator_may_return_null=0"
    done = subprocess.run(["timeout", "2", *command[:-1], path], capture_output=True,
                          env=os.environ | {"ASAN_OPTIONS": options})
    return done.returncode == 77 and b"allocation-size-too-big" not in done.stderr


def write_inputs(folder: Path, pairs: list[tuple[bytes, str]], passing: list[bytes]) -> None:
    files = {f"crashes/id:{i:06}": data for i, (data, _) in enumerate(pairs)}
    files |= {f"queue/id:{i:06}": data for i, data in enumerate(passing)}
    with tarfile.open(folder / "inputs.tar.xz", "w:xz") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    (folder / "labels.tsv").write_text(
        "".join(f"id:{i:06}\t{bug}\n" for i, (_, bug) in enumerate(pairs)))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("program", help="the name of a file in programs/")
    parser.add_argument("seeds", type=Path, help="a folder of valid inputs")
    parser.add_argument("set", type=Path, help="the folder to make")
    parser.add_argument("--seconds", type=int, default=60, help="for each of three searches")


def run(args: argparse.Namespace) -> None:
    """Make a set of removed checks from a program and some valid inputs"""
    folder = args.set.resolve()
    program = targets.load_program(args.program, folder.parent.parent)
    work = targets.CACHE / "making" / args.program
    texts = {Path(source).name: (targets.unpack(program) / source).read_bytes()
             for source in program["sources"]}
    found = [check for name, text in texts.items() for check in checks.find(name, text)]
    search = Search(Explorer(program, found, work),
                    grow_corpus(program, args.seeds.resolve(), work, args.seconds))
    search.discover(args.seconds)
    search.widen(list(search.bugs), args.seconds / 3)
    chosen = choose_bugs(search)
    search.widen(chosen, args.seconds * 2 / 3)
    names = {check: f"B{number:02}" for number, check in enumerate(chosen, 1)}
    folder.mkdir(parents=True)
    (folder / "set.json").write_text(json.dumps({
        "program": args.program,
        "sha256": {name: hashlib.sha256(text).hexdigest() for name, text in texts.items()},
        "bugs": [{"id": names[check]} | dataclasses.asdict(found[check]) for check in chosen]},
        indent=1) + "\n")
    command = targets.build(folder, "asan")
    pairs = [(data, names[check]) for check in chosen for data in labelled(search, check, chosen)
             if crashes(command, work / "input", data)]
    random.shuffle(pairs)
    passing = [data for data in search.passing
               if search.explorer.run(data, chosen).status == PASSED]
    write_inputs(folder, pairs, random.sample(passing, min(PASSING, len(passing))))
    print(f"{len(found)} checks, {len(search.firing)} tripped, {len(search.bugs)} crash;",
          f"{len(pairs)} inputs of {len({bug for _, bug in pairs})} bugs")
