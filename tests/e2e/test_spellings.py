"""Generated programs, whose groups must be their planted bugs however they are spelt."""

import os
import subprocess

import pytest
from harness import IGOR, ROOT

SEEDS = [("stored-length", 29), ("one-copy", 3), ("one-buffer", 5), ("null-in-callers", 6),
         ("stored-failure", 7), ("wrapped-size", 8), ("zero-divisor", 11), ("round-trip", 12),
         ("dangling-pointer", 20), ("invalidated-iterator", 24), ("recursion", 25)]


def spellings(kind, seed, *options):
    return subprocess.run(
        [ROOT / "bench" / "run", "spellings", "--kind", kind, "--seeds", str(seed), *options],
        env=os.environ | {"IGOR": IGOR}, stdout=subprocess.PIPE, text=True, timeout=200).stdout


@pytest.mark.parametrize("kind, seed", SEEDS)
def test_groups_are_the_planted_bugs(kind, seed):
    assert "| all | 1 | 1 | 0 | 0 | 0 |" in spellings(kind, seed)


def test_each_fix_cures_its_own_inputs_alone():
    assert "| all | 1 | 1 | 0 |" in spellings("one-assertion", 4, "--check")
