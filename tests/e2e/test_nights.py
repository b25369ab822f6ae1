"""Random nights in one folder, against a model of what the gate owes.

IGOR_NIGHT_SEEDS=100 plays that many seeds. A failure prints the nights that led to it.
"""

import difflib
import fcntl
import json
import os
import random
import shutil
import time
from pathlib import Path

import pytest
from harness import by_name, igor, report, start_igor, triage, wait_until, write_cases
from life import BREAKAGES, bug_of, by_bug, install_broken, install_build, snapshot

SEEDS = range(int(os.environ.get("IGOR_NIGHT_SEEDS", 2)))
NIGHTS = 20
CHANGING, LASTING = "abc", "d"  # with no crash at all, a fresh folder would have no report
RUN = ("-j", 1, "--effort", 0, "in", "--", "./life", "@@")
HISTORY = {"id", "state", "new", "aliases", "ignored"}


def without_history(value, ids):
    """Each id becomes its bug's letter, and the folder's name goes."""
    if isinstance(value, dict):
        return {name: without_history(member, ids) for name, member in value.items()
                if name not in HISTORY}
    if isinstance(value, list):
        return [without_history(item, ids) for item in value]
    if isinstance(value, str):
        for bug, group in ids.items():
            value = value.replace(group, bug)
        return value.replace("fresh-out/", "igor-out/")
    return value


def findings_of(result):
    ids = by_bug(result["groups"], "id")
    groups = {bug_of(group): without_history(group, ids) for group in result["groups"]}
    for group in groups.values():
        group["evidence"]["related"].sort(key=str)  # ties go by id
    findings = groups, without_history(result["inputs"], ids)
    return json.dumps(findings, indent=1, sort_keys=True).splitlines()


class Campaign:
    def __init__(self, build, seed):
        self.build, self.random = build, random.Random(seed)
        self.bugs = set(CHANGING + LASTING)  # those of tonight's build
        self.inputs = set()  # a name is also the content, and starts with its bug's letter
        self.ran = set()  # the inputs that the target has ever taken, by its own log
        self.told = set()  # the bugs that an exit 3 reported, and that were not fixed since
        self.unsure = set()  # those of them that a killed triage may have seen fixed
        self.ids = {}
        self.log = Path(os.environ["WITNESS_LOG"])

    def add_inputs(self, letters):
        names = [f"{letter}-{self.random.getrandbits(48):012x}" for letter in letters]
        write_cases("in", *names)
        self.inputs.update(names)

    def crashing(self):
        return self.bugs & {name[0] for name in self.inputs}

    def start(self, *options):
        install_build(self.build, "".join(sorted(self.bugs)), "-DWITNESS life/witness.c")
        self.log.write_text("")
        return start_igor("triage", "--unconfined", "--fail-on-new", *options, *RUN)

    def logged(self):
        return self.log.read_text(errors="replace").split("\n")[:-1]

    def judge(self, status):
        """What holds for any triage that came to its end."""
        tonight = self.inputs & set(self.logged())
        first_run, result = tonight - self.ran, report()
        self.ran |= tonight
        if result["state"] == "partial":
            tonight -= set(self.logged()[-1:])  # the budget may have cut the last run short
        owed = self.crashing() - self.told
        print("  ran", "".join(line[:1] for line in self.logged()))
        alarms = {bug_of(group) for group in result["groups"] if group["new"]}
        print(f"  exit {status}, owed {sorted(owed)}, marked new {sorted(alarms)},",
              f"unseen {result['unseen']}, unrun {result['unrun']}")
        assert by_name(result, "outcome").keys() == self.inputs
        assert result["unseen"] >= len(self.inputs - self.ran)
        if status == 3:
            assert alarms and alarms <= owed | self.unsure
            self.told |= alarms
        else:
            assert status == (1 if result["unseen"] else 0)
        if status == 0:
            # A returned bug may wait only behind old inputs that the summary counts as unrun.
            assert not owed & {name[0] for name in tonight}
            assert result["unrun"] >= sum(name[0] in owed for name in self.inputs)
            assert all(by_name(result, "outcome")[name] != "error" for name in first_run)
        fixed = set(map(bug_of, result["fixed"]))
        assert not fixed & self.bugs & (self.told - self.unsure | {name[0] for name in tonight})
        self.told -= fixed
        for bug, group in by_bug(result["groups"] + result["fixed"], "id").items():
            assert self.ids.setdefault(bug, group) == group
        return result

    def judge_whole(self, status):
        result = self.judge(status)
        assert (result["state"], result["unseen"], result["unrun"]) == ("final", 0, 0)
        assert set(map(bug_of, result["groups"])) == self.crashing() == self.told
        assert set(map(bug_of, result["fixed"])) == self.ids.keys() - self.bugs
        self.unsure.clear()
        shutil.rmtree("fresh-out", ignore_errors=True)
        fresh = triage(*RUN, folder="fresh-out")
        difference = "\n".join(difflib.unified_diff(findings_of(fresh), findings_of(result),
                                                    "fresh", "old", n=8))
        assert not difference, difference

    def whole_night(self):
        self.judge_whole(self.start().wait(200))

    def short_night(self):
        self.judge(self.start("--budget", f"{self.random.choice([1, 15, 30, 60])}ms").wait(200))

    def killed_night(self):
        runs, process = self.random.randrange(len(self.inputs) + 4), self.start()
        wait_until(lambda: len(self.logged()) >= runs or process.poll() is not None)
        with self.log.open() as held:
            fcntl.flock(held, fcntl.LOCK_EX)
            runs = len(self.logged())
            give_up = time.monotonic() + 0.2  # a run may have logged already, and be held
            wait_until(lambda: len(self.logged()) > runs or process.poll() is not None
                       or time.monotonic() > give_up)
            process.kill()
            status = process.wait()
        if status >= 0:
            return self.judge_whole(status)
        self.ran |= self.inputs & set(self.logged())
        self.unsure |= self.told - self.bugs

    def broken_night(self):
        before = snapshot()
        words = install_broken(self.build, self.random.choice(BREAKAGES))
        assert words in igor("triage", "--unconfined", "--fail-on-new", *RUN, status=1).stderr
        assert snapshot() == before

    def play(self, night):
        letters = "".join(sorted(name[0] for name in self.inputs))
        print(night.__name__, "with bugs", "".join(sorted(self.bugs)), "and inputs", letters)
        night()

    def play_at_random(self):
        if self.random.random() < 0.5:
            self.add_inputs(self.random.choices(CHANGING + "p", k=self.random.randint(1, 2)))
        if self.random.random() < 0.75:
            self.bugs ^= {self.random.choice(CHANGING)}
        nights = [self.whole_night, self.short_night, self.killed_night, self.broken_night]
        self.play(*self.random.choices(nights, [3, 3, 2, 1]))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_gate_is_never_green_by_mistake(build, monkeypatch, tmp_path, seed):
    monkeypatch.setenv("WITNESS_LOG", str(tmp_path / "log"))
    campaign = Campaign(build, seed)
    campaign.add_inputs("ad")
    campaign.play(campaign.whole_night)
    for _ in range(NIGHTS):
        campaign.play_at_random()
    campaign.play(campaign.whole_night)
