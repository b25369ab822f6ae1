"""Finds the statement at a place in C or C++ source, and puts another next to it."""

import re
from dataclasses import dataclass

NOT_CODE = re.compile(r"""//.*|/\*[\s\S]*?\*/|"(\\[\s\S]|[^"\\\n])*"|'(\\.|[^'\\\n])+'"""
                      r"|^[ \t]*#(\\\r?\n|.)*", re.MULTILINE)
TOKEN = re.compile(r"\w+|::|\S")
DEPTH = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}

Insertion = tuple[int, str]  # an offset, and the text that goes there


@dataclass(frozen=True)
class Statement:
    first: int
    end: int
    is_body: bool  # of a branch or a loop, without braces


class Source:
    def __init__(self, text: str) -> None:
        self.text = text
        code = NOT_CODE.sub(lambda found: " " * len(found[0]), text)
        self.tokens = list(TOKEN.finditer(code))
        self.words = [token[0] for token in self.tokens]

    def after_brackets(self, at: int) -> int:
        depth = DEPTH.get(self.words[at], 0)
        while depth:
            at += 1
            depth += DEPTH.get(self.words[at], 0)
        return at + 1

    def after_labels(self, at: int) -> int:
        while self.words[at] == "case" or self.words[at + 1] == ":":
            at = self.words.index(":", at) + 1
        return at

    def parse(self, at: int, is_body: bool, found: list[Statement]) -> int:
        """Adds a statement after the bodies within it, and returns its end."""
        first = at = self.after_labels(at)
        word = self.words[at]
        if word in ("if", "for", "while", "switch"):
            at = self.parse(self.after_brackets(at + 1), True, found)
            if word == "if" and self.words[at] == "else":
                at = self.parse(at + 1, True, found)
        elif word == "do":
            at = self.after_brackets(self.parse(at + 1, True, found) + 1) + 1
        else:
            while self.words[at] not in ";{}" or self.words[at - 1:at + 1] == ["=", "{"]:
                at = self.after_brackets(at)
            at = self.after_brackets(at) if self.words[at] != "}" else at
        found.append(Statement(first, at, is_body))
        return at

    def statement_at(self, line: int, column: int) -> Statement:
        offset = sum(len(text) + 1 for text in self.text.split("\n")[:line - 1]) + max(column, 1)
        wanted = next(i for i, token in enumerate(self.tokens) if token.end() >= offset)
        at, depth = wanted, 0
        while depth < 1 or self.words[at - 1] == "=":
            at -= 1
            depth += (self.words[at] == "{") - (self.words[at] == "}")
        found: list[Statement] = []
        at += 1
        while at <= wanted and self.words[at] != "}":
            at = self.parse(at, False, found)
        return next(each for each in found if each.first <= wanted < each.end)

    def beside(self, line: int, column: int, is_after: bool, code: str) -> list[Insertion]:
        """What puts `code` before or after a statement. Every line keeps its number."""
        statement = self.statement_at(line, column)
        start, end = self.tokens[statement.first].start(), self.tokens[statement.end - 1].end()
        return [(start, "{" * statement.is_body + f"{code} " * (not is_after)),
                (end, f" {code}" * is_after + "}" * statement.is_body)]

    def with_insertions(self, insertions: list[Insertion]) -> str:
        text = self.text
        for offset, more in sorted(insertions, reverse=True):
            text = text[:offset] + more + text[offset:]
        return text
