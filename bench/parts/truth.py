"""Whether diagnoses and guards are true: gdb prints each value, and each guard is compiled."""

import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import product
import sets
import tables
import targets
from claims import guards, values
from claims.values import DIFFERENT, EQUAL, UNCHECKED, Finding
from parts import natural
from spellings.case import KINDS, Case, kind_of

BUILDS = (("gcc", 0), ("clang", 1), ("clang", 0), ("gcc", 1))
UNOPTIMIZED = "dcraw"  # the set that is also built by gcc -O0
ROUNDS = 4
COMPILED, REJECTED, HELD, BELIED = "guards compiled", "rejected", "held", "belied"
COLUMNS = (EQUAL, DIFFERENT, UNCHECKED, COMPILED, REJECTED, HELD, BELIED)
FALSE = (DIFFERENT, REJECTED, BELIED)
# What a set's build script gives the compiler, from the folder of its target.
FLAGS = {
    "cimg": "-std=gnu++98 -I.",
    "dcraw": "-std=gnu99 -DNODEPS",
    "devil": "-std=gnu99 -fgnu89-inline -Idevil-1.7.8/include -Idevil-1.7.8/src-IL/include",
    "hummus": "-std=gnu++11 -DPDFHUMMUS_NO_DCT -IPDFWriter -IZLib",
    "jimtcl": "-Ijimtcl-0.81",
    "libxslt": "-std=gnu99 -I. -Ilibxml/include -Iconfig/linux/x64 -Iconfig/linux/x64/libxslt "
               "-Iconfig/linux/x64/libexslt",
    "mruby": "-std=gnu99 -Imruby/include -Imruby/src -DDISABLE_TIME",
}


def describe(guard: Any) -> str:
    frame = guard["frame"]
    return (f"`{guard['condition']}` {'after' if guard['after'] else 'before'} "
            f"{Path(frame['file']).name}:{frame['line']}")


def triage_case(seed: int, parent: Path) -> Case:
    """The builds take turns, so 108 seeds in a row give each to each kind."""
    case = Case(seed, kind_of(seed), parent)
    case.spelling.compiler, case.spelling.level = BUILDS[seed % len(BUILDS)]
    case.write()
    case.build()
    product.run("env", "-C", case.folder, product.IGOR.resolve(), "triage", "-j1", "-o", "out",
                *product.BRIEF, "--memory-limit", 128, "--passing", "passing", "crashes", "--",
                "./target", "@@")
    return case


def check_case(case: Case) -> Iterator[Finding]:
    report = product.report(case.folder / "out")
    yield from values.check(report)
    folder = case.folder / "guarded"
    folder.mkdir(exist_ok=True)
    for group in report["groups"]:
        if not (guard := group["guard"]):
            continue
        guards.write_guarded([guard], folder / case.source)
        error = guards.compile_error(case.compiler(0), folder)
        yield REJECTED if error else COMPILED, f"{describe(guard)}: {error}"
        if not error:
            dispute = guards.dispute(guard, folder / "target",
                                     [case.folder / path for path in group["inputs"]],
                                     [*case.folder.glob("passing/*")])
            yield BELIED if dispute else HELD, f"{describe(guard)}: {dispute}"


def check_syntax(folder: Path, groups: list[Any]) -> Iterator[Finding]:
    """The guards of one file, all at once unless one is rejected."""
    file, copy = groups[0]["guard"]["frame"]["file"], product.new_folder() / "guarded"
    users = [file, *(frame["file"] or "" for frame in groups[0]["stack"]),
             *map(str, folder.glob("harness.*"))]
    unit = next(path for path in users if path.endswith((".c", ".cc", ".cpp")))
    guards.write_guarded([group["guard"] for group in groups], copy)
    error = guards.compile_error(
        ["clang", "-fsyntax-only", "-w", *FLAGS[folder.name].split(), "-Xclang", "-remap-file",
         "-Xclang", f"{file};{copy}", unit], Path(targets.build(folder, "asan")[0]).parent)
    for group in groups:
        if error and len(groups) > 1:
            yield from check_syntax(folder, [group])
        else:
            yield REJECTED if error else COMPILED, f"{describe(group['guard'])}: {error}"


def check_set(folder: Path, report: Any) -> Iterator[Finding]:
    yield from values.check(report)
    by_file = defaultdict(list)
    for group in report["groups"]:
        if group["guard"]:
            by_file[group["guard"]["frame"]["file"]].append(group)
    for groups in by_file.values():
        yield from check_syntax(folder, groups)


def check_rounds(folder: Path, kind: str) -> Iterator[Finding]:
    """A diagnosis is of one input. So each round triages another input of each bug."""
    command = targets.build_natural(folder, kind)
    for done in range(ROUNDS):
        names = (sets.first_of_each_bug(folder, done + 1).keys() -
                 sets.first_of_each_bug(folder, done).keys())
        inputs = product.subset(folder, names)
        yield from values.check(product.triage(inputs, command, "-j1", "--effort", 0).report())


def count(title: str, findings: Iterable[Finding]) -> Counter[str]:
    """Prints those that are false."""
    counts: Counter[str] = Counter()
    for verdict, text in findings:
        counts[verdict] += 1
        if verdict in FALSE:
            print(f"{title}: {verdict}: {text}", flush=True)
    return counts


def truth(folders: list[Path]) -> None:
    """Stated values that gdb prints too, and guards that compile and stop what they claim to"""
    rows: dict[str, Counter[str]] = defaultdict(Counter)
    for seed in range(1, len(KINDS) * len(BUILDS) + 1):
        case = triage_case(seed, product.new_folder())
        title = f"generated, {case.spelling.compiler} -O{case.spelling.level}"
        rows[title] += count(case.folder.name, check_case(case))
        shutil.rmtree(case.folder)
    for folder in folders:
        if folder.name in FLAGS:
            report = natural.triage(folder).report()
            rows[folder.name] = count(folder.name, check_set(folder, report))
            rows[folder.name] += count(folder.name, check_rounds(folder, "asan"))
        if folder.name == UNOPTIMIZED:
            rows[f"{folder.name}, gcc -O0"] = count(folder.name, check_rounds(folder, "gcc-O0"))
    rows["all"] = sum(rows.values(), Counter[str]())
    tables.header("programs", *COLUMNS)
    for title, counts in rows.items():
        tables.row(title, *(counts[column] for column in COLUMNS))
