"""What a diagnosis states is what gdb prints, and a guard does in the source what it claims."""

import re
import subprocess
import sys
from collections import Counter

import pytest
from harness import IGOR, ROOT, report, triage, write_files

sys.path.insert(0, str(ROOT / "bench"))
from claims import statements, values  # noqa: E402
from parts import truth  # noqa: E402

READER = """#include <stdio.h>
#include <stdlib.h>
struct stream { unsigned char *next, *last; };
struct grid { unsigned char flags, columns, rows; };
static inline __attribute__((always_inline)) int take(struct stream *from, unsigned char *byte)
{
    if (from->next == from->last)
        return 0;
    *byte = *from->next++;
    return 1;
}
__attribute__((noinline)) int read_grid(struct stream *from, struct grid *grid)
{
    return take(from, &grid->flags) &&
           take(from, &grid->columns) &&
           take(from, &grid->rows);
}
__attribute__((noinline)) void mark(volatile char *cells, struct grid *grid)
{
    cells[grid->columns] = grid->flags + grid->rows;
}
int main(int argc, char **argv)
{
    static unsigned char data[64];
    static char cells[20];
    struct stream from = {data, data + fread(data, 1, sizeof data, fopen(argv[1], "rb"))};
    struct grid grid, worst = {0};
    while (read_grid(&from, &grid))
        worst = grid.columns > worst.columns ? grid : worst;
    mark(cells, &worst);
}
"""


@pytest.mark.parametrize("seed", [2, 3, 6, 12, 29])
def test_a_generated_programs_claims_are_true(seed, tmp_path):
    findings = list(truth.check_case(truth.triage_case(seed, tmp_path)))
    assert not [text for verdict, text in findings if verdict in truth.FALSE]
    assert {verdict for verdict, _ in findings} & {truth.EQUAL, truth.HELD}


def test_a_false_claim_is_found(tmp_path):
    case = truth.triage_case(1, tmp_path)
    result = report(case.folder / "out")
    [group] = result["groups"]
    for step in group["diagnosis"]["steps"]:
        step["value"] = step["value"] and step["value"] + 1
    counts = Counter(verdict for verdict, _ in values.check(result))
    assert counts[values.DIFFERENT] > len(values.named_steps(group))
    assert not counts[values.EQUAL]


@pytest.mark.parametrize("marked, is_after, expected", [
    ("a(); @b(); c();", False, "a(); G; b(); c();"),
    ("if (a) @b(); else c();", True, "if (a) {b(); G;} else c();"),
    ("if (a) b(); else if (@c) { d(); }", False, "if (a) b(); else {G; if (c) { d(); }}"),
    ("switch (a) { case ';': @b(); }", False, "switch (a) { case ';': G; b(); }"),
    ("int a[] = {1, @b}; /* } */", True, "int a[] = {1, b}; G; /* } */"),
    ("do { a(); } while (@b); c();", True, "do { a(); } while (b); G; c();"),
])
def test_a_guard_goes_beside_its_statement(marked, is_after, expected):
    source = statements.Source("void f() {\n" + marked.replace("@", "") + "\n}\n")
    insertions = source.beside(2, marked.index("@") + 1, is_after, "G;")
    assert source.with_insertions(insertions).split("\n")[1] == expected


@pytest.mark.parametrize("compiler", ["gcc -O0", "gcc -O1", "clang -O0", "clang -O1"])
def test_gdb_stops_at_the_pass_of_a_shared_reader_that_had_the_value(compiler):
    write_files(".", {"grid.c": READER, "in/a": bytes([1, 2, 3, 4, 23, 6, 7, 8, 9]),
                      **{f"ok/{i}": bytes([90, i, 91]) for i in range(0, 20, 3)}})
    subprocess.run(f"{compiler} -g -fsanitize=address grid.c -o grid", shell=True, check=True)
    result = triage("--effort", 0, "--passing", "ok", "in", "--", "./grid", "@@")
    assert values.DIFFERENT not in dict(values.check(result))
    [group] = result["groups"]
    steps = group["diagnosis"]["steps"]
    assert all("from->" not in (step["name"] or "") for step in steps)
    subject = steps[group["diagnosis"]["subject"]]
    done = subprocess.run([IGOR, "debug", group["id"]], text=True, capture_output=True,
                          timeout=100, input=f"print (int){subject['name']}\n")
    assert re.search(r"\$1 = 23\b", done.stdout), done.stdout
