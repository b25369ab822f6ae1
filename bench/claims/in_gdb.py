"""Runs inside gdb: reads the runs in $CLAIMS, and writes back what gdb prints at each step."""

import json
import os
from pathlib import Path
from typing import Any

import gdb  # type: ignore

MOST_STEPS = 200


def find_frame(step: Any) -> Any:
    """Of the frames that have the step's function, the one that is nearest to its line."""
    wanted = step["frame"]["function"].split("<")[0].split("::")[-1]
    frame, frames = gdb.newest_frame(), []
    for _ in range(12):
        if frame and wanted in (frame.name() or ""):
            frames.append(frame)
        if not frame or (frames and frame.type() != gdb.INLINE_FRAME):
            break
        frame = frame.older()
    line: int = step["frame"]["line"]
    return min(frames, key=lambda each: abs(int(each.find_sal().line) - line), default=None)


def look(step: Any, expression: str) -> dict[str, Any]:
    # At the first instruction of an inlined call, gdb shows the caller until it is told to step.
    for _ in range(4):
        frame, before = find_frame(step), gdb.newest_frame().pc()
        if frame or not is_at_inlined_call(before):
            break
        gdb.execute("step", to_string=True)
    if not frame:
        return {"unseen": "no such frame"}
    frame.select()
    try:
        value = gdb.parse_and_eval(expression)
        if value.type.code == gdb.TYPE_CODE_REF:
            value = value.referenced_value()
        return {"value": int(value), "line": frame.find_sal().line}
    except gdb.error as error:
        return {"unseen": str(error)}


def is_at_inlined_call(address: int) -> bool:
    block, shown = gdb.block_for_pc(address), gdb.newest_frame().function()
    while block and not block.function:
        block = block.superblock
    return bool(block and shown and block.function.name != shown.name)


def start(run: Any) -> None:
    gdb.execute("delete")
    gdb.execute("tbreak -q main", to_string=True)
    gdb.execute(f"run {run['arguments']} > /dev/null 2>&1", to_string=True)


def visit(run: Any, steps: list[Any]) -> Any:
    """Yields each step once the run stands at it."""
    start(run)
    waiting = []
    for step in steps:
        stop = gdb.Breakpoint(f"*(char *)&{step['address']}", internal=True)
        stop.ignore_count = step["pass"] - 1
        waiting.append((stop, step))
    while waiting:
        gdb.execute("continue", to_string=True)
        reached = [each for each in waiting if each[0].hit_count >= each[1]["pass"]]
        if not reached:
            break
        for stop, step in reached:
            waiting.remove((stop, step))
            stop.delete()
        yield from (step for _, step in reached)
    for stop, _ in waiting:
        stop.delete()


def look_after_line(step: Any) -> dict[str, Any]:
    """What a line assigns may be in its variable only once the line has run."""
    frame, name = find_frame(step), step["name"]
    if "[" in name and "value" in look(step, f"(long)($element = &{name})"):
        name = "*$element"  # its index may have moved on by then
    for _ in range(MOST_STEPS):
        if not frame or not frame.is_valid() or frame.find_sal().line != step["frame"]["line"]:
            break
        gdb.execute("next", to_string=True)
    else:
        return {"unseen": "the line does not end soon"}
    return look(step, name) if frame and frame.is_valid() else {"unseen": "the function returned"}


def main() -> None:
    path = Path(os.environ["CLAIMS"])
    runs = json.loads(path.read_text())
    for run in runs:
        for step in visit(run, run["steps"]):
            step["gdb"] = look(step, step["name"])
        for step in run["steps"]:
            if "gdb" in step and step["gdb"].get("value") != step["value"] and step["assigns"]:
                for _ in visit(run, [step]):
                    step["gdb"] = look_after_line(step)
    path.write_text(json.dumps(runs))


main()
