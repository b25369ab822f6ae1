"""Without a sanitizer, crashes are grouped by the stray access, and not by its victim."""

import pytest
from harness import ROOT, by_name, partition, triage, write_files

SOURCE = (ROOT / "tests/targets/kinds/strays.c").read_text().splitlines()


def line_of(bug):
    return next(number for number, line in enumerate(SOURCE, 1) if f"/* bug {bug} */" in line)


@pytest.mark.parametrize("compiler", ["gcc -O2", "clang -O0"])
def test_each_stray_is_one_group_whatever_it_spoils(build, compiler):
    # The stale write of bug 3 leaves the allocator's header alone, so free() does not notice it.
    inputs = {f"{bug}-{victim}": bytes([bug, victim]) + b"x" * (60 + victim)
              for bug in range(9) for victim in range(3 if bug == 3 else 4)}
    labels = {name: content[0] for name, content in inputs.items()}
    target = build(f"{compiler} -g -w -U_FORTIFY_SOURCE -fno-stack-protector kinds/strays.c")
    result = triage("--effort", 10, write_files("in", inputs), "--", target)
    groups = by_name(result, "group")
    assert partition(groups) == partition(labels)
    levels = {group["id"]: group["severity"]["level"] for group in result["groups"]}
    assert (levels[groups["0-1"]], levels[groups["5-1"]]) == ("high", "low")
    told = {group["id"]: group["diagnosis"]["text"] for group in result["groups"]}
    for name, bug in labels.items():
        assert f"strays.c:{line_of(bug)}" in told[groups[name]]
        assert ("crashes later" in told[groups[name]]) == (bug not in (4, 5))
