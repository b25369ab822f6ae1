"""Compares the values that diagnoses state with those that gdb prints."""

import json
import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

MOST_PASSES = 3000
EQUAL, DIFFERENT, UNCHECKED = "equal", "different", "not checked"
STATEMENT = re.compile(r"`([^`]+)` is (-?\d+|NULL) at ([^\s:]+):(\d+)")
SETTINGS = ("confirm off", "debuginfod enabled off", "auto-solib-add off", "width 0",
            "may-call-functions off", "print frame-info location", "print frame-arguments none")

Finding = tuple[str, str]  # a verdict, and what it is about


def named_steps(group: Any) -> list[Any]:
    """A load and the store after it may state the same thing, which counts once."""
    return list({(step["name"], step["value"], step.get("address"), step["pass"]): step
                 for step in group["diagnosis"]["steps"]
                 if step["name"] and step["value"] is not None}.values())


def is_assigned(step: Any) -> bool:
    """Whether the step's line assigns to the name, steps it, or hands a call its address."""
    name = re.escape(step["name"])
    return bool(re.search(rf"{name}\s*(([-+*/%&|^]|<<|>>)?=(?!=)|\+\+|--)|(\+\+|--){name}|"
                          rf"[(,]\s*&\s*{name}\s*[,)]", step["frame"].get("source") or ""))


def ask_gdb(report: Any) -> list[Any]:
    """For each group, its named steps, with gdb's answer in those that it reached."""
    program, *words = shlex.split(report["command"])
    runs = [{"arguments": shlex.join(word.replace("@@", group["reproducer"]["path"])
                                     for word in words),
             "steps": [step | {"assigns": is_assigned(step)} for step in named_steps(group)
                       if step.get("address") and 0 < step["pass"] <= MOST_PASSES]}
            for group in report["groups"]]
    with tempfile.NamedTemporaryFile("w+") as file:
        json.dump([run for run in runs if run["steps"]], file)
        file.flush()
        subprocess.run(
            ["gdb", "-nx", "-batch", *(f"-iex=set {setting}" for setting in SETTINGS),
             "-x", Path(__file__).with_name("in_gdb.py"), program],
            cwd=report["directory"], check=True, stdout=subprocess.DEVNULL, timeout=600,
            env=os.environ | {"CLAIMS": file.name, "ASAN_OPTIONS": "detect_leaks=0:symbolize=0:"
                              "allocator_may_return_null=1:hard_rss_limit_mb=2048"})
        answered = iter(json.loads(Path(file.name).read_text()))
    return [next(answered)["steps"] if run["steps"] else [] for run in runs]


def judge(step: Any) -> Finding:
    frame, seen = step["frame"], step.get("gdb", {"unseen": "not reached"})
    claim = (f"`{step['name']}` is {step['value']} at {Path(frame['file']).name}:{frame['line']} "
             f"({step['what']}, {step['address']}, pass {step['pass']}, {frame.get('source')})")
    if "unseen" in seen:
        return UNCHECKED, f"{claim}: {seen['unseen']}"
    # Within optimized code, gdb may show the line of the last statement that began.
    is_there = step["assigns"] or seen["line"] == frame["line"]
    return (DIFFERENT if seen["value"] != step["value"] else EQUAL if is_there else UNCHECKED,
            f"{claim}: gdb prints {seen['value']} at line {seen['line']}")


def unfounded(diagnosis: Any) -> Iterator[Finding]:
    """The values in the text that no step states. JSON has no room for the largest."""
    for found in STATEMENT.finditer(diagnosis["text"]):
        value = 0 if found[2] == "NULL" else int(found[2])
        if not any((step["name"], step["value"], step["frame"]["line"]) ==
                   (found[1], value if value < 2**63 else None, int(found[4]))
                   for step in diagnosis["steps"]):
            # A divisor is known from the fault, and spelt from its line.
            is_divisor = diagnosis["text"][:found.start()].endswith("The divisor ")
            yield UNCHECKED if is_divisor else DIFFERENT, f"{found[0]}: no step says so"


def check(report: Any) -> Iterator[Finding]:
    for group, steps in zip(report["groups"], ask_gdb(report)):
        findings = [*map(judge, steps),
                    *[(UNCHECKED, "too many passes")] * (len(named_steps(group)) - len(steps)),
                    *unfounded(group["diagnosis"])]
        yield from ((verdict, f"{group['id']}: {text}") for verdict, text in findings)
