"""Finds a source's error checks: conditions of an `if` whose short body gives up."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

INERT = re.compile(rb"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""", re.S)
GIVES_UP = re.compile(rb"\b(return|goto|break|continue|throw|\w*ERROR\w*)\b")
UNSAFE = re.compile(rb"#|[^=!<>]=[^=]|sizeof\.\.\.|\bdefined\b")
LONGEST_BODY = 400


@dataclass(frozen=True)
class Check:
    file: str
    line: int
    start: int
    end: int


def closing(code: bytes, start: int) -> int:
    """The position of the bracket that closes the one at `start`."""
    depth = 0
    for at in range(start, len(code)):
        depth += (code[at] in b"({") - (code[at] in b")}")
        if not depth:
            return at
    return len(code)


def alternatives(code: bytes, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The operands of a condition's outermost `||`."""
    at = start
    while at < end:
        if code[at:at + 2] == b"||":
            yield start, at
            start = at + 2
        at = closing(code, at) + 1 if code[at] in b"(" else at + 1
    yield start, end


def find(name: str, text: bytes) -> Iterator[Check]:
    code = INERT.sub(lambda match: b" " * len(match[0]), text)
    for match in re.finditer(rb"(?<![#\w])if\s*\(", code):
        end = closing(code, match.end() - 1)
        rest = code[end + 1:end + 1 + LONGEST_BODY].lstrip()
        body = rest[:closing(rest, 0) + 1] if rest[:1] == b"{" else rest[:rest.find(b";") + 1]
        condition = code[match.end():end]
        if body[-1:] in (b"}", b";") and GIVES_UP.search(body) and not UNSAFE.search(condition):
            for start, stop in alternatives(code, match.end(), end):
                yield Check(name, text.count(b"\n", 0, start) + 1, start, stop)
