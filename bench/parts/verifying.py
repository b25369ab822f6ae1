"""What `igor verify` says of the natural sets' fixes, and of bad ones derived from them."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

import product
import sets
import tables
import targets

REAL, WITH_LEAKS = "real", "leaks"
# The word in $FIX that spoils a fix, and its column.
SPOILS = {"edge": "one off", "value": "known values alone", "always": "early return for all",
          "dirty": "no clean-up"}
SWITCH = r'(?:fix_on|fixed|FIXED)\("(B\d+)"\)'
GUARD = re.compile(
    rf"(\+\s*if ?\()(.*) && ({SWITCH})(\) (?:{{.*)?(?:return|goto|longjmp)\b.*)", re.S)
RELEASE = re.compile(r"\b(?:i?free|\w*Free\w*|\w*DecrRefCount)\([^;]*\)(?=;)")
# What the two sides of a comparison differ by, where it only just holds.
EDGES = {" > ": 1, " >= ": 0, " < ": -1, " <= ": 0}


def operand_length(text: str, opening: str, closing: str) -> int:
    depth = 0
    for at, letter in enumerate(text):
        depth += (letter == opening) - (letter == closing)
        if depth < 0 or (not depth and text[at:at + 2] in ("&&", "||")):
            return at
    return len(text)


def spoil_comparisons(condition: str) -> str:
    found = re.search(rf"({'|'.join(EDGES)})(?!\w+ \?)", condition)
    if not found:
        return condition
    before, after = condition[:found.start()], condition[found.end():]
    start = len(before) - operand_length(before[::-1], ")", "(")
    end = operand_length(after, "(", ")")
    value, bound = before[start:], after[:end]
    return (f"{before[:start]}({value}{found[0]}{bound} && "
            f"bench_stops({value}, {bound}, {EDGES[found[0]]})){spoil_comparisons(after[end:])}")


def derive(patch: str) -> tuple[str, dict[str, set[str]]]:
    """The patch with a switch for each way to spoil it, and the ways that each bug has."""
    lines: list[str] = []
    ways: dict[str, set[str]] = defaultdict(set)
    bug = ""
    for line in patch.splitlines(keepends=True):
        if line.startswith("+"):
            bug = [bug, *re.findall(SWITCH, line)][-1]
            if guard := GUARD.fullmatch(line):
                condition = spoil_comparisons(guard[2])
                ways[bug] |= {"always"} | ({"edge", "value"} if condition != guard[2] else set())
                condition = f'{guard[3]} && (bench_spoils("always") || ({condition}))'
                line = guard[1] + condition + guard[5]
            line, count = RELEASE.subn(r'bench_spoils("dirty") ? (void)0 : ({ \g<0>; })', line)
            ways[bug] |= {"dirty"} if count else set()
        lines.append(line)
    return "".join(lines), ways


def build(folder: Path) -> tuple[Path, dict[str, set[str]]]:
    patch, ways = derive((folder / "fixes.patch").read_bytes().decode("latin-1"))
    out = targets.CACHE / folder.name / "spoilt"
    if not (out / "target").exists():
        shutil.copytree(folder, out / "set", dirs_exist_ok=True)
        (out / "set" / "fixes.patch").write_bytes(patch.encode("latin-1"))
        flags = f"{targets.ASAN} -D_GNU_SOURCE -include {targets.HERE}/programs/spoil.h"
        targets.run(f"'{out}/set/build' '{out}'", env=os.environ | {"FIXES": "1", "CFLAGS": flags})
    return out / "target", ways


def own_groups(folder: Path, triage: product.Triage) -> dict[str, list[str]]:
    """The groups that hold only one bug, by that bug."""
    labels, bugs, groups = sets.labels(folder), defaultdict(set), defaultdict(list)
    for name, group in triage.groups.items():
        bugs[group].add(labels.get(name, ""))
    for group, held in bugs.items():
        if len(held) == 1 and "" not in held:
            groups[min(held)].append(group)
    return dict(sorted(groups.items()))


def known_values(target: Path, bug: str, inputs: list[Path]) -> str:
    said = b"".join(
        subprocess.run(["timeout", "5", target, path], stdout=subprocess.DEVNULL,
                       stderr=subprocess.PIPE, env=os.environ | {"FIX": f"{bug},learn"}).stderr
        for path in inputs)
    return b"".join(set(re.findall(rb"guarded (=\S+=)", said))).decode()


def verify(out: Path, groups: list[str], target: Path, fix: str,
           finds_leaks: bool = False) -> tuple[str, str]:
    """The objection and its reason; both are empty if the fix is accepted. The harnesses turn
    LeakSanitizer off, and the fixes were written without it."""
    done = subprocess.run(
        [product.IGOR, "verify", out, "--format", "json", *(f"--group={each}" for each in groups),
         "--", target, "@@"], capture_output=True, text=True,
        env=os.environ | {"FIX": fix, "TMPDIR": product.SCRATCH.name} |
        ({"ASAN_OPTIONS": "detect_leaks=1"} if finds_leaks else {}))
    if done.returncode == 1 and "the build does not work" in done.stderr:
        return "rejects-valid", done.stderr.strip()
    if done.returncode not in (0, 3):
        sys.exit(f"failed: verify with FIX={fix}\n{done.stderr[-3000:]}")
    return next(((group["objection"] or "not verified", group["reason"])
                 for group in json.loads(done.stdout)["groups"] if not group["accepted"]), ("", ""))


def measure(folder: Path, notes: list[str]) -> Counter[tuple[str, bool]]:
    """Counts the verdicts by the kind of fix, and by whether they are right."""
    target, ways = build(folder)
    triage = product.triage_set(folder, "asan", *product.BRIEF)
    counts: Counter[tuple[str, bool]] = Counter()
    for bug, groups in own_groups(folder, triage).items():
        objection, reason = verify(triage.folder, groups, target, bug, True)
        counts[WITH_LEAKS, not objection] += 1
        if objection == "leaks":
            notes.append(f"- {folder.name} {bug} leaks: {reason}")
            ways[bug] -= {"dirty"}
            objection, reason = verify(triage.folder, groups, target, bug)
        counts[REAL, not objection] += 1
        if objection:  # and so a spoilt one would be refused for nothing
            notes.append(f"- {folder.name} {bug} is refused, {objection}: {reason}")
            continue
        inputs = [sets.crashes(folder) / name for name, group in triage.groups.items()
                  if group in groups]
        inputs += [triage.folder / "groups" / group / "reproducer" for group in groups]
        for way in sorted(ways[bug]):
            values = known_values(target, bug, inputs) if way == "value" else ""
            objection, _ = verify(triage.folder, groups, target, f"{bug},{way}{values}",
                                  way == "dirty")
            counts[way, bool(objection)] += 1
            counts["replay", objection == "crashes"] += 1
            if not objection:
                notes.append(f"- {folder.name} {bug} is accepted with {SPOILS[way]}")
    return counts


def print_row(title: str, counts: Counter[tuple[str, bool]]) -> None:
    def share(*kinds: str) -> str:
        right, wrong = (sum(counts[kind, is_right] for kind in kinds) for is_right in (True, False))
        return f"{right} of {right + wrong}"

    tables.row(title, *map(share, (REAL, WITH_LEAKS, *SPOILS)), share(*SPOILS), share("replay"))


def verifying(folders: list[Path]) -> None:
    """Real fixes that verify accepts, and spoilt ones that it refuses"""
    tables.header("set", "real, accepted", "with leaks on", *SPOILS.values(), "all spoilt",
                  "by replay alone")
    total: Counter[tuple[str, bool]] = Counter()
    notes: list[str] = []
    for folder in folders:
        if (folder / "fixes.patch").exists():
            counts = measure(folder, [] if folder in sets.ASIDE.values() else notes)
            print_row(folder.name, counts)
            total += counts
    print_row("all", total)
    print("", *notes, sep="\n")
