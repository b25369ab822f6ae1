"""Finds inputs that pass the untouched program, and crash it once one check is removed."""

import random
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from maker.explorer import CRASHED, PASSED, Explorer, Run

INPUTS_OF_A_BUG = 80


@dataclass
class Bug:
    inputs: dict[bytes, Run] = field(default_factory=dict)
    stacks: Counter[int] = field(default_factory=Counter)

    def sites(self) -> set[int]:
        return {run.site for run in self.inputs.values()}


def mutate(data: bytes, other: bytes) -> bytes:
    out = bytearray(data or b"0")
    for _ in range(random.choice((1, 1, 2, 4, 8))):
        at, size, kind = random.randrange(len(out)), random.randint(1, 16), random.randrange(8)
        start = random.randrange(len(other) or 1)
        if kind < 4:
            out[at] = random.choice((0, 1, 127, 128, 255, out[at] + 1, out[at] - 1,
                                     random.randrange(256), random.choice(out))) % 256
        elif kind == 4:
            out[at:at + size] = other[at:at + size] or b"\xff" * size
        elif kind == 5:
            out[at:at] = other[start:start + size * random.randint(1, 4)]
        elif kind == 6:
            del out[at + 1:at + 1 + size]
        elif random.random() < 0.3:
            del out[at + 1:]
    return bytes(out)


class Search:
    def __init__(self, explorer: Explorer, corpus: list[bytes]) -> None:
        self.explorer, self.corpus = explorer, corpus
        self.firing: dict[int, list[bytes]] = defaultdict(list)
        self.bugs: dict[int, Bug] = defaultdict(Bug)
        self.hangs: Counter[int] = Counter()
        self.passing = [data for data in corpus if self.passes(data)]

    def passes(self, data: bytes) -> bool:
        """Also files the input under each check that it trips."""
        run, check = self.explorer.run(data), -1
        while run.status == PASSED and (check := run.fired.find(1, check + 1)) >= 0:
            self.firing[check].append(data)
        return run.status == PASSED

    def count_broken(self, inputs: list[bytes], check: int) -> int:
        return sum(self.explorer.run(data, [check]).status != PASSED for data in inputs)

    def attempt(self, check: int, data: bytes) -> None:
        run = self.explorer.run(data, [check])
        self.hangs[check] += run.status not in (PASSED, CRASHED)
        if run.status != CRASHED or not run.fired[check] or not self.passes(data):
            return
        bug = self.bugs[check]
        if len(bug.inputs) < INPUTS_OF_A_BUG or bug.stacks[run.stack] < 4:
            bug.inputs[data] = run
            bug.stacks[run.stack] += 1

    def mutant(self, pool: list[bytes]) -> bytes:
        return mutate(random.choice(pool), random.choice(self.corpus))

    def discover(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            check = random.choice(list(self.firing))
            self.passes(self.mutant(self.firing[check]))
            if check not in self.bugs and self.hangs[check] < 2:
                self.attempt(check, random.choice(self.firing[check]))

    def widen(self, checks: list[int], seconds: float) -> None:
        """Looks for more crashes of known bugs, above all under new stacks."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            check = random.choice(checks)
            if random.randrange(1 + self.hangs[check]) < 3:
                pool = random.choice((list(self.bugs[check].inputs), self.firing[check]))
                self.attempt(check, self.mutant(pool) if random.random() < 0.8
                             else random.choice(self.firing[check]))
