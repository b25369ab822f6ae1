"""Each bad start gets one message with its cause and its cure."""

import os

import pytest
from harness import igor, write_cases, write_files


def test_no_such_target():
    message = igor("triage", write_cases("in", "x"), "--", "./absent", "@@", status=1).stderr
    assert "./absent" in message and len(message.splitlines()) == 1
    assert not os.path.exists("igor-out")


def test_no_inputs(bugs):
    os.mkdir("hollow")
    assert "hollow" in igor("triage", "hollow", "--", bugs, "@@", status=1).stderr
    assert "absent" in igor("triage", "absent", "--", bugs, "@@", status=1).stderr


def test_nothing_crashes(build):
    write_files(".", {"usage.c": '#include <stdio.h>\n'
                                 'int main(void) { fputs("give a file", stderr); return 7; }\n'})
    target = build(f"gcc {os.path.abspath('usage.c')}")
    message = igor("triage", write_cases("in", "x"), "--", target, status=1).stderr
    for part in (str(target), "exit status 7", "give a file", "@@"):
        assert part in message


@pytest.mark.parametrize("words", [
    "nonsense", "triage", "triage --timeout 5parsecs . -- true", "triage -j 0 . -- true",
    "triage --method stack:0 . -- true", "triage --shard 3/2 . -- true", "report --format pdf",
    "reduce . -- true", "score one", "show", "group merge"])
def test_wrong_usage(words):
    write_cases(".", "x")
    assert "--help" in igor(*words.split(), status=2).stderr


def test_no_result_yet():
    assert "igor triage" in igor("report", status=1).stderr
