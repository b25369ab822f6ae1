import functools
import subprocess
import tarfile
from types import SimpleNamespace

import pytest
from harness import ASAN, QUICK, ROOT, triage


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """Compiles, in tests/targets, once for each command line."""
    @functools.cache
    def compile_target(command):
        out = tmp_path_factory.mktemp("target") / "target"
        subprocess.run(f"{command} -o {out}", shell=True, check=True,
                       cwd=ROOT / "tests" / "targets")
        return out
    return compile_target


@pytest.fixture(scope="session")
def causes(build):
    return build(f"clang {ASAN} grouping/causes.c")


@pytest.fixture(scope="session")
def bugs(build):
    return build(f"clang {ASAN} runner/main.c runner/bugs.c")


@pytest.fixture(scope="session")
def habits(build):
    return build(f"clang {ASAN} -D_GNU_SOURCE runner/main.c runner/habits.c")


@pytest.fixture(scope="session")
def example(build, tmp_path_factory):
    """The example and its triage. Copy `out` before changing it."""
    folder = tmp_path_factory.mktemp("example")
    with tarfile.open(ROOT / "examples" / "findings.tar.xz") as archive:
        archive.extractall(folder)
    lines = (ROOT / "examples" / "labels.tsv").read_text().splitlines()
    target = build(f"clang {ASAN} {ROOT}/examples/sprite.c")
    return SimpleNamespace(
        findings=folder / "findings", crashes=folder / "findings" / "default" / "crashes",
        labels=dict(line.split("\t") for line in lines), target=target, out=folder / "out",
        result=triage(*QUICK, folder / "findings", "--", target, "@@", folder=folder / "out"))


@pytest.fixture
def patched(build, tmp_path):
    """Builds the example with the named fixes."""
    def build_patched(*fixes, first_lines=""):
        source = tmp_path / f"with-{'-'.join(fixes)}" / "sprite.c"
        source.parent.mkdir()
        source.write_text((ROOT / "examples" / "sprite.c").read_text())
        for fix in fixes:
            subprocess.run(["patch", "-s", source, ROOT / "examples" / "fixes" / f"{fix}.patch"],
                           check=True)
        source.write_text(first_lines + source.read_text())
        return build(f"clang {ASAN} {source}")
    return build_patched
