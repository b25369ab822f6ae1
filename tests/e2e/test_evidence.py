"""igor says "fixed" only with evidence."""

from pathlib import Path

import pytest
from harness import igor, report, triage, write_cases

# The input is read first, so taking it shows nothing about the setup.
SOURCE = """#include <stdio.h>
#include <stdlib.h>
static int overrun(int k) { volatile char *p = malloc(SIZE); return p[4] = k; }
static int divide(int k) { volatile int zero = 0; return k / zero; }
int main(int argc, char **argv) {
    int k = fgetc(fopen(argv[1], "r"));
    int *volatile first = 0, *volatile second = 0;
    BEFORE;
    if (k == 'o') OVERRUN;
    if (k == 'n')
        FIRST;
    if (k == 'n')
        k += *second;
    AFTER;
    return 0;
}
"""
RUN = ("--effort", 0, "in", "--", "./t", "@@")


@pytest.fixture
def make(build):
    def compile_with(flags="-fsanitize=address", **parts):
        text = SOURCE
        defaults = {"BEFORE": "", "OVERRUN": "overrun(k)", "FIRST": "k += *first", "AFTER": "",
                    "SIZE": "4"}
        for name, part in (defaults | parts).items():
            text = text.replace(name, part)
        source = Path(f"t{len(list(Path().glob('t*.c')))}.c").resolve()
        source.write_text(text)
        Path("t").unlink(missing_ok=True)
        Path("t").symlink_to(build(f"gcc -g {flags} {source}"))
    return compile_with


def verify(status):
    done = igor("verify", "--", "./t", "@@", status=status)
    return done.stdout + done.stderr


def test_a_build_without_the_sanitizer_shows_nothing(make):
    write_cases("in", "o")
    make()
    [bug] = triage(*RUN)["groups"]
    make(flags="")
    assert "not verified" in verify(3) and "AddressSanitizer" in verify(3)
    result = triage(*RUN)
    assert result["groups"] == result["fixed"] == [] and bug["id"] in result["notes"][0]
    assert "not verified" in verify(3)
    make(OVERRUN="k = 0")
    assert [each["id"] for each in triage(*RUN)["fixed"]] == [bug["id"]]


def test_turning_the_input_down_is_a_fix(make):
    write_cases("in", "o")
    write_cases("corpus", "p")
    make()
    triage("--passing", "corpus", *RUN)
    make(BEFORE="if (k == 'o') return fputs(\"bad header\", stderr), 1")
    assert "1 of 1 bug fixed" in verify(0)


@pytest.mark.parametrize("passing, check, words", [
    (False, 'if (!fopen("t.conf", "r")) return perror("t.conf"), 1', "t.conf"),
    (True, 'if (!getenv("LICENCE")) return puts("no licence"), 1', "no licence"),
])
def test_giving_up_after_reading_the_input_is_no_fix(make, passing, check, words):
    write_cases("in", "o")
    write_cases("corpus", "p")
    make()
    before = triage(*(["--passing", "corpus"] * passing), *RUN)
    make(BEFORE=check)
    assert words in verify(1)
    assert words in igor("triage", *RUN, status=1).stderr
    assert report() == before


@pytest.mark.parametrize("place, is_fixed", [("BEFORE", False), ("AFTER", True)])
def test_another_crash_fixes_a_bug_only_if_it_comes_later(make, place, is_fixed):
    write_cases("in", "o")
    make()
    triage(*RUN)
    make(SIZE="8" if is_fixed else "4", **{place: "divide(k)"})
    result = triage("--fail-on-new", *RUN, status=3)
    assert len(result["fixed"]) == is_fixed and len(result["notes"]) == (not is_fixed)


def test_an_ignore_does_not_pass_to_the_next_line(make):
    write_cases("in", "n")
    make()
    [bug] = triage(*RUN)["groups"]
    igor("group", "ignore", bug["id"])
    make(BEFORE="\n\n")
    assert [each["id"] for each in triage("--fail-on-new", *RUN)["groups"]] == [bug["id"]]
    make(FIRST="k = 'n'")
    assert "crashing differently" in verify(3)
    result = triage("--fail-on-new", *RUN, status=3)
    assert [each["id"] for each in result["fixed"]] == [bug["id"]]


def test_equal_bytes_with_two_extensions_are_two_inputs(build):
    Path("t.c").write_text(
        "#include <stdio.h>\n#include <string.h>\nint main(int c, char **v) {\n"
        'fgetc(fopen(v[1], "r")); return strstr(v[1], ".png") ? *(volatile int *)0 : 0; }\n')
    write_cases("in", "a.png")
    Path("in/a.gif").write_bytes(Path("in/a.png").read_bytes())
    result = triage("in", "--", build(f"gcc -g {Path('t.c').resolve()}"), "@@")
    assert [each["outcome"] for each in result["inputs"]] == ["passed", "crash"]
    assert result["groups"][0]["reproducer"]["path"].endswith(".png")
