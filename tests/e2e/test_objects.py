"""Objects of the wrong type, and those that die too early: one bug has many users, and one user
has many bugs."""

import shutil

import pytest
from harness import ASAN, by_name, partition, triage, write_files

SPELLINGS = [f"clang {ASAN}", "gcc -O0 -g -w -fsanitize=address"]


def records(letters):
    return b"".join(bytes([ord(letter), 1, 0 if letter in "OR" else 65]) for letter in letters)


@pytest.fixture
def check(build):
    """Each bug's commands, followed by each of the users, must make a group of their own."""
    def check_groups(command, bugs, users):
        files = {f"{bug}-{user}": records(bug + user) for bug in bugs for user in users}
        write_files("in", files)
        result = triage("--effort", 0, "in", "--", build(command), "@@")
        groups = by_name(result, "group")
        assert all(groups.values())
        assert partition(groups) == partition({name: name.split("-")[0] for name in files})
    return check_groups


@pytest.mark.parametrize("compiler", [
    f"clang {ASAN} cases/main.c",
    "gcc -O2 -g -w -fsanitize=address cases/main.c -Wl,--no-as-needed -lstdc++ -x c++",
])
def test_a_wrong_cast_is_one_bug_whoever_uses_the_object(check, compiler):
    check(f"{compiler} cases/casts.c", ["WN", "WO"], "rwd")


@pytest.mark.skipif(not shutil.which("ld.lld"), reason="no lld is installed")
def test_so_is_one_that_control_flow_integrity_traps(check):
    check("clang -O1 -g -w -flto -fuse-ld=lld -fvisibility=hidden -fsanitize=cfi-vcall "
          "cases/main.c -lstdc++ -x c++ cases/casts.c", ["WN", "WO"], "hH")


@pytest.mark.parametrize("compiler", SPELLINGS)
@pytest.mark.parametrize("bugs, users", [
    pytest.param(["PH", "PX"], "wn", id="freed into a pool that poisons"),
    pytest.param(["STID", "SBD"], "wn", id="a count released twice, or never taken"),
    pytest.param(["MGU", "MGV"], "wn", id="a root or a member that a collector misses"),
    pytest.param(["AE", "AF"], "st", id="a buffer that moves"),
    pytest.param(["K", "L"], "wn", id="a failure that is stored untested"),
    pytest.param(["O", "R"], "st", id="a member that its maker leaves unset"),
])
def test_the_holders_of_an_object_tell_its_bugs_apart(check, compiler, bugs, users):
    check(f"{compiler} cases/main.c cases/holders.c", bugs, users)
