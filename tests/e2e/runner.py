"""As much of GitHub's runner and cache as action.yml uses. Its shell steps run for real."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import yaml
from harness import IGOR, ROOT

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
MAIN = "refs/heads/main"


class Cache:
    """Entries cannot be replaced. A branch sees its own, and then those of the default branch."""

    def __init__(self):
        self.entries = []

    def save(self, ref, key, path):
        assert not any((each.ref, each.key) == (ref, key) for each in self.entries)
        copy = shutil.copytree(path, Path(tempfile.mkdtemp(dir="."), "entry"))
        self.entries.append(SimpleNamespace(ref=ref, key=key, path=path, copy=copy))

    def restore(self, ref, keys, path):
        for scope in (ref, MAIN):
            for key in keys:
                for each in reversed(self.entries):
                    if (each.ref, each.path) == (scope, path) and each.key.startswith(key):
                        shutil.copytree(each.copy, path, dirs_exist_ok=True)
                        return each.key
        return ""


class Job:
    """One attempt of a run, in the folder `workspace`. `watch` is given the triage's process."""

    def __init__(self, cache, inputs, run, attempt=1, ref=MAIN, env=None, watch=None,
                 number=1, private=True):
        assert set(inputs) <= set(ACTION["inputs"])
        self.cache, self.ref, self.watch = cache, ref, watch
        self.workspace = Path("workspace").absolute()
        self.temp = Path(tempfile.mkdtemp(dir=Path.cwd()))
        self.values = {f"inputs.{name}": inputs.get(name, each.get("default", ""))
                       for name, each in ACTION["inputs"].items()}
        self.values["github.run_attempt"] = str(attempt)
        event = self.temp / "event.json"
        event.write_text(json.dumps({"repository": {"private": private}}))
        self.env = os.environ | {
            "GITHUB_EVENT_PATH": str(event), "GITHUB_RUN_NUMBER": str(number),
            "PATH": f"{Path(IGOR).parent}:{os.environ['PATH']}", "RUNNER_TEMP": str(self.temp),
            "GITHUB_WORKSPACE": str(self.workspace), "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_RUN_ID": str(run), "GITHUB_RUN_ATTEMPT": str(attempt), "GITHUB_REF": ref,
            "GITHUB_HEAD_REF": "", "GITHUB_BASE_REF": ""} | (env or {})
        self.passed, self.log, self.summary, self.uploads = True, "", "", []
        for step in ACTION["runs"]["steps"]:
            if self.holds(step.get("if", "")):
                for name, value in (self.shell if "run" in step else self.use)(step).items():
                    self.values[f"steps.{step['id']}.outputs.{name}"] = value
        self.outputs = {name: self.expand(each["value"])
                        for name, each in ACTION["outputs"].items()}

    def expand(self, text):
        return re.sub(r"\$\{\{ (\S+) }}", lambda match: self.values.get(match[1], ""), text)

    def holds(self, condition):
        terms = condition.split(" && ") if condition else []
        comparisons = [re.fullmatch(r"(\S+) ([=!])= '(.*)'", term).groups()
                       for term in terms if term != "always()"]
        return (self.passed or "always()" in terms) and all(
            (self.values.get(name, "") == value) == (sign == "=")
            for name, sign, value in comparisons)

    def shell(self, step):
        files = {name: self.temp / name
                 for name in ("GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STEP_SUMMARY")}
        for file in files.values():
            file.write_text("")
        env = self.env | files | {name: self.expand(text) for name, text in step["env"].items()}
        with subprocess.Popen(["bash", "-eo", "pipefail", "-c", self.expand(step["run"])],
                              cwd=self.workspace, env=env, text=True, stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT) as process:
            if self.watch and step.get("id") == "triage":
                self.watch(process)
            self.log += process.communicate(timeout=200)[0]
        self.passed &= process.returncode == 0
        self.summary += files["GITHUB_STEP_SUMMARY"].read_text()
        for folder in files["GITHUB_PATH"].read_text().splitlines():
            self.env["PATH"] = f"{folder}:{self.env['PATH']}"
        return dict(line.split("=", 1) for line in files["GITHUB_OUTPUT"].read_text().splitlines())

    def use(self, step):
        given = {name: self.expand(text) for name, text in step["with"].items()}
        name = step["uses"].split("@")[0]
        if name == "actions/cache/restore":
            keys = [given["key"], *given["restore-keys"].splitlines()]
            matched = self.cache.restore(self.ref, keys, self.workspace / given["path"])
            return {"cache-matched-key": matched} if "id" in step else {}
        if name == "actions/cache/save":
            self.cache.save(self.ref, given["key"], self.workspace / given["path"])
        else:
            assert name == "github/codeql-action/upload-sarif"
            self.uploads.append(given)
        return {}
