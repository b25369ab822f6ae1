"""Each kind of cause gets the patch that a maintainer would write."""

import shutil
from pathlib import Path

import pytest
from harness import ROOT, igor, triage, write_files

COMPILE = "-O0 -g -fsanitize=address mendable.c -o mendable"


@pytest.mark.parametrize("compiler, crash, added", [
    ("gcc", "p8 x", "if (index >= count) {"),
    ("clang", "e6 x", "if (back < 0 || 6 <= back)"),
    ("clang", "f4097 x", "size_t size = "),
    ("gcc", "a500 x", "first = list.items;"),
    ("clang", "g1 " + "n" * 30, 'snprintf(line, sizeof(line), "hi %s", name);'),
    ("gcc", "s200 x", "return -1;"),
    ("clang", "c1 !", "free(copy);"),
    ("gcc", "n900000 x", "return -1;")])
def test_a_patch_mends_the_cause(build, compiler, crash, added):
    Path("source").mkdir()
    shutil.copy(ROOT / "tests/targets/cases/mendable.c", "source")
    write_files("ok", {str(number): f"{crash[0]}{number} word" for number in range(1, 5)})
    target = build(f"{compiler} -O0 -g -fsanitize=address cases/mendable.c")
    [group] = triage("--effort", 20, "--passing", "ok", write_files("in", {"crash": crash}), "--",
                     target)["groups"]
    igor("fix", "--source", "source", "--build", f"{compiler} {COMPILE}", "--", "./mendable")
    patch = Path(f"igor-out/patches/{group['id']}.patch").read_text()
    assert any(line.startswith("+") and added in line for line in patch.splitlines()), patch
