"""The stack-based groupings that users have today, modelled on each tool's published method."""

import math
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path

FRAME = re.compile(r"^ +#\d+ 0x\w+ +\((\S+)\+(0x\w+)\)", re.M)
RUNTIME = re.compile(r"__(asan|sanitizer|interceptor)|.*printf_common|operator (new|delete)|_start$"
                     r"|std::|__gnu_cxx|(v?[fs]?n?printf|mem\w+|str\w+|b?cmp|malloc|calloc|realloc"
                     r"|free|fputs|puts|fwrite|fread|qsort)$")


@dataclass(frozen=True)
class Frame:
    function: str
    place: str
    inlined: bool


@dataclass(frozen=True)
class Crash:
    kind: str
    stack: tuple[Frame, ...]


Method = Callable[[dict[str, Crash]], Mapping[str, object]]


def report(command: list[str], path: Path, symbolized: bool = False) -> str:
    options = f"symbolize={int(symbolized)}:detect_leaks=0:handle_abort=1"
    return subprocess.run([str(path) if word == "@@" else word for word in command], text=True,
                          errors="replace", env=os.environ | {"ASAN_OPTIONS": options},
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE).stderr


def symbolize(binary: str, offsets: set[str]) -> dict[str, list[Frame]]:
    tool = shutil.which("llvm-symbolizer") or "llvm-symbolizer-14"
    order = sorted(offsets)
    answers = subprocess.check_output([tool, "-e", binary], input="\n".join(order) + "\n",
                                      text=True).split("\n\n")
    frames = {}
    for offset, answer in zip(order, answers):
        lines = answer.splitlines()
        frames[offset] = [Frame(lines[i], Path(lines[i + 1]).name, i + 2 < len(lines))
                          for i in range(0, len(lines), 2) if not RUNTIME.match(lines[i])]
    return frames


def collect(command: list[str], paths: list[Path]) -> dict[str, Crash]:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        texts = [text[text.rfind("ERROR: AddressSanitizer"):]
                 for text in pool.map(lambda p: report(command, p), paths)]
    stacks = [[offset
               for module, offset in FRAME.findall(text[text.find("#0") - 1:].split("\n\n")[0])
               if module == command[0]] for text in texts]
    frames = symbolize(command[0], {offset for stack in stacks for offset in stack})
    kinds = [re.findall(r"SUMMARY: \w+: (\S+)|$", text)[0] or "unknown" for text in texts]
    return {path.name: Crash(kind, tuple(frame for offset in stack for frame in frames[offset]))
            for path, kind, stack in zip(paths, kinds, stacks)}


def without_recursion(stack: list[str]) -> tuple[str, ...]:
    kept: list[str] = []
    for frame in stack:
        kept.append(frame)
        for period in range(1, len(kept) // 2 + 1):
            if kept[-period - 1] == frame and kept[-period:] == kept[-2 * period:-period]:
                del kept[-period:]
                break
    return tuple(kept)


def casr_distance(a: tuple[str, ...], b: tuple[str, ...]) -> float:
    above = [0.0] * (len(b) + 1)
    for i, x in enumerate(a, 1):
        here = [0.0]
        for j, y in enumerate(b, 1):
            gain = math.exp(-0.04 * min(i, j) - 0.13 * abs(i - j)) if x == y else 0
            here.append(max(above[j], here[-1], above[j - 1] + gain))
        above = here
    most = sum(math.exp(-0.04 * k) for k in range(1, min(len(a), len(b)) + 1))
    return 1 - above[-1] / (most or 1)


def casr(crashes: dict[str, Crash]) -> dict[str, object]:
    """Complete linkage on a position-weighted common subsequence of frames, cut at 0.3."""
    stacks = {name: without_recursion([f.place for f in c.stack])[:40]
              for name, c in crashes.items()}
    unique = sorted(set(stacks.values()))
    near = {(i, j): d for j, b in enumerate(unique) for i, a in enumerate(unique[:j])
            if (d := casr_distance(a, b)) < 0.3}
    owner = dict(zip(unique, range(len(unique))))
    while near:
        keep, gone = min(near, key=near.__getitem__)
        owner = {stack: keep if group == gone else group for stack, group in owner.items()}
        merged = {}
        for pair, distance in near.items():
            if keep in pair and gone not in pair:
                other = sum(pair) - keep
                if (twin := near.get((min(other, gone), max(other, gone)))) is not None:
                    merged[pair] = max(distance, twin)
            elif gone not in pair:
                merged[pair] = distance
        near = merged
    return {name: owner[stack] for name, stack in stacks.items()}


def clusterfuzz_state(crash: Crash) -> tuple[str, ...]:
    return tuple(f.function.split("(")[0] for f in crash.stack
                 if not f.inlined and f.function != "main")[:3]


def clusterfuzz(crashes: dict[str, Crash]) -> dict[str, object]:
    """Single linkage over the top three function names: two in common, or spelled much alike."""
    def alike(a: tuple[str, ...], b: tuple[str, ...]) -> bool:
        common = sum(block.size for block in SequenceMatcher(None, a, b).get_matching_blocks())
        spelling = [SequenceMatcher(None, x, y).ratio() for x, y in zip(a, b)]
        return common >= 2 or sum(spelling) > 0.8 * len(spelling)

    states = sorted({clusterfuzz_state(c) for c in crashes.values()})
    owner = {state: state for state in states}
    for j, b in enumerate(states):
        for a in states[:j]:
            if owner[a] != owner[b] and alike(a, b):
                keep, gone = owner[a], owner[b]
                owner = {state: keep if group == gone else group for state, group in owner.items()}
    return {name: owner[clusterfuzz_state(c)] for name, c in crashes.items()}


def by_key(key: Callable[[Crash], object]) -> Method:
    return lambda crashes: {name: key(crash) for name, crash in crashes.items()}


METHODS: dict[str, Method] = {
    "crash-site": by_key(lambda c: c.stack[:1]),
    "top-function": by_key(lambda c: tuple(f.function for f in c.stack[:1])),
    "kind+top-function": by_key(lambda c: (c.kind, *(f.function for f in c.stack[:1]))),
    "stack-5": by_key(lambda c: c.stack[:5]),
    "stack-7": by_key(lambda c: c.stack[:7]),
    "stack-full": by_key(lambda c: c.stack),
    "clusterfuzz-exact": by_key(lambda c: (c.kind, clusterfuzz_state(c))),
    "clusterfuzz-grouped": clusterfuzz,
    "casr": casr,
}


def group(crashes: dict[str, Crash]) -> dict[str, dict[str, str]]:
    """Each method's group for each input."""
    return {title: {name: repr(key) for name, key in method(crashes).items()}
            for title, method in METHODS.items()}
