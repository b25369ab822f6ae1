"""Runs a program with any of its checks removed."""

import mmap
import os
import struct
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import targets
from maker.checks import Check

MAX_CHECKS = 4096  # as in explorer.c
PASSED, CRASHED = 0, 1
OPTIONS = ("symbolize=0:detect_leaks=0:handle_abort=1:handle_sigill=1:malloc_context_size=0:"
           "allocator_may_return_null=1:max_allocation_size_mb=256:exitcode=77")


@dataclass(frozen=True)
class Run:
    status: int
    fired: bytes  # 1 for each check whose condition held
    site: int
    stack: int


class Explorer:
    def __init__(self, program: dict[str, Any], checks: list[Check], folder: Path) -> None:
        assert len(checks) <= MAX_CHECKS
        out, shared, path = folder / "explorer", folder / "shared", folder / "input"
        edits = [targets.switch_edit(check.file, check.start, check.end, number)
                 for number, check in enumerate(checks)]
        main = "" if program.get("own_main") else targets.HERE / "programs" / "file_main.c"
        if not out.exists():
            targets.compile_with(program, edits, out, *targets.KINDS["switch"][:3],
                                 f"{main} {Path(__file__).with_suffix('.c')}")
        self.input = os.open(path, os.O_WRONLY | os.O_CREAT)
        shared.write_bytes(bytes(2 * MAX_CHECKS + 16))
        with shared.open("r+b") as file:
            self.shared = mmap.mmap(file.fileno(), 0)
        self.server = subprocess.Popen(
            [out, *program.get("arguments", []), path], bufsize=0, stdin=subprocess.PIPE,
            stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
            env=os.environ | {"SHARED": str(shared), "ASAN_OPTIONS": OPTIONS, "LD_BIND_NOW": "1"})

    def run(self, data: bytes, removed: Iterable[int] = ()) -> Run:
        assert self.server.stdin and self.server.stdout
        os.ftruncate(self.input, os.pwrite(self.input, data, 0))
        self.shared[:] = bytes(len(self.shared))
        for check in removed:
            self.shared[check] = 1
        self.server.stdin.write(b"r")
        status = self.server.stdout.read(1)[0]
        return Run(status, self.shared[MAX_CHECKS:-16], *struct.unpack("QQ", self.shared[-16:]))
