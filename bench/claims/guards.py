"""Compiles guards into copies of the source, and runs the inputs that they speak of."""

import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .statements import Source

STOPPED = 77
# Under another name, so that it agrees with whatever the source declares.
PRELUDE = '#include <stddef.h>\nvoid guard_exit(int) __asm__("_exit");\n#line 1\n'


def write_guarded(guards: list[Any], copy: Path) -> None:
    """The guards are all of one file."""
    source = Source(Path(guards[0]["frame"]["file"]).read_bytes().decode("latin-1"))
    insertions = [each for guard in guards for each in source.beside(
        guard["frame"]["line"], guard["frame"]["column"], guard["after"],
        f"if ({guard['condition']}) guard_exit({STOPPED});")]
    copy.write_bytes((PRELUDE + source.with_insertions(insertions)).encode("latin-1"))


def compile_error(command: list[str], folder: Path) -> str:
    """The compiler's first error, or nothing."""
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    errors = [line for line in done.stderr.splitlines() if "error" in line]
    return (errors or ["failed"])[0] if done.returncode else ""


def count_stopped(target: Path, inputs: Iterable[Path]) -> int:
    options = {"ASAN_OPTIONS": "symbolize=0:detect_leaks=0:hard_rss_limit_mb=256"}
    return sum(subprocess.run([target, path], capture_output=True, timeout=20, env=options,
                              cwd=target.parent).returncode == STOPPED for path in inputs)


def dispute(guard: Any, target: Path, own: list[Path], passing: list[Path]) -> str:
    """How the runs of a target with the guard belie it, or nothing."""
    stopped, wrongly = count_stopped(target, own), count_stopped(target, passing)
    if wrongly or len(own) - stopped > guard["inputs"] - guard["stopped"]:
        return f"stops {stopped} of {len(own)} own inputs and {wrongly} passing ones"
    return ""
