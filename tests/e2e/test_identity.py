"""A stored result is used only while all that its run used stays the same."""

import subprocess
from pathlib import Path

from harness import by_name, igor, triage, write_files

LOADS_PLUGIN = """#include <dlfcn.h>
#include <stdio.h>
int main(int argc, char **argv) {
    int (*is_bad)(int) = dlsym(dlopen("./plugin.so", RTLD_NOW), "is_bad");
    if (is_bad(fgetc(fopen(argv[1], "r"))))
        __builtin_trap();
}"""


def compile_text(source, *options):
    subprocess.run(["gcc", "-g", "-xc", "-", *options], input=source, text=True, check=True)


def make_plugin(bad):
    compile_text(f"int is_bad(int c) {{ return c == '{bad}'; }}", "-shared", "-o", "plugin.so")


def crashing(*command):
    write_files("in", {"a": "a", "b": "b"})
    outcomes = by_name(triage("--effort", 0, "in", "--", *command), "outcome")
    return [name for name, outcome in outcomes.items() if outcome == "crash"]


def test_a_changed_plugin_is_noticed_after_a_triage_without_runs():
    compile_text(LOADS_PLUGIN, "-o", "target")
    make_plugin("a")
    assert crashing("./target", "@@") == ["a"]
    Path("plugin.so").touch()
    assert "igor: 0 runs of" in igor("triage", "--effort", 0, "in", "--", "./target", "@@").stderr
    make_plugin("b")
    assert crashing("./target", "@@") == ["b"]


def test_a_changed_script_or_a_new_configuration_is_noticed():
    script = 'bad={}; [ -e conf ] && . ./conf; [ "$(cat "$1")" != $bad ] || kill -SEGV $$\n'
    Path("script").write_text(script.format("a"))
    assert crashing("sh", "script", "@@") == ["a"]
    Path("script").write_text(script.format("b"))
    assert crashing("sh", "script", "@@") == ["b"]
    Path("conf").write_text("bad=a\n")
    assert crashing("sh", "script", "@@") == ["a"]
