"""The folders of src/ use one another as docs/contributing.md says."""

import re
from pathlib import Path

from harness import ROOT

SOURCE = Path(ROOT, "src")
FILES = sorted(SOURCE.rglob("*.[ch]"))


def folder_of(path):
    return str(path.parent.relative_to(SOURCE))


def test_a_folder_uses_only_those_above_it():
    page = Path(ROOT, "docs/contributing.md").read_text()
    order = re.findall(r"^\| `([\w/]+)/` \|", page, re.M)
    assert {folder_of(path) for path in FILES} == set(order)
    assert [(str(path), used) for path in FILES
            for used in re.findall(r'#include "([\w/]+)/\w+\.h"', path.read_text())
            if order.index(used) > order.index(folder_of(path))] == []


def test_only_one_folder_knows_the_decoder():
    users = {folder_of(path) for path in FILES if "zydis" in path.read_text().lower()}
    assert users == {"arch/x86_64"}
