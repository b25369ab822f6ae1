"""The HTML report of a real triage, as Chromium renders it."""

import json
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest
from harness import IGOR, by_name, igor, triage, write_cases

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
CHROMIUM = shutil.which("chromium")
HOSTILE = "<img src=x onerror=document.title='run'><!--<script>\"&amp;"
FLAGS = [
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
    "--disable-background-networking", "--disable-component-update", "--remote-debugging-pipe",
]

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")


class Browser:
    """One tab, driven by the DevTools protocol: JSON messages that end with a NUL."""

    def __init__(self, profile):
        flags = FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else [])
        # Chromium reads the protocol from descriptor 3 and writes it to 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 >&2', "sh", CHROMIUM, *flags,
             f"--user-data-dir={profile}"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.events, self.session = [], {}
        tab = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **tab)
        for domain in ("Page", "Runtime", "Log"):
            self.call(f"{domain}.enable")

    def close(self):
        self.process.communicate(timeout=60)  # it quits when the pipe closes

    def receive(self):
        text = bytearray()
        while (byte := self.process.stdout.read(1)) != b"\0":
            assert byte, "Chromium has quit"
            text += byte
        self.events.append(json.loads(text))
        return self.events[-1]

    def call(self, method, **params):
        message = {"id": 1, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        while "id" not in (answer := self.receive()):
            pass
        assert "error" not in answer
        return answer["result"]

    def heard(self, *methods):
        return [event for event in self.events if event.get("method") in methods]

    def open(self, url):
        for address in ("about:blank", url):  # a change of fragment alone would not load anew
            self.events.clear()
            self.call("Page.navigate", url=address)
            while not self.heard("Page.loadEventFired"):
                self.receive()

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer
        return answer["result"].get("value")

    def texts(self, selector):
        nodes = f"document.querySelectorAll({json.dumps(selector)})"
        return self.evaluate(f"Array.from({nodes}, (node) => node.textContent)")

    def click(self, selector):
        self.evaluate(f"document.querySelector({json.dumps(selector)}).click()")

    def press(self, keys):
        for key in keys:
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key, text=key)

    def listed(self):
        return self.texts("#list tbody tr:not([hidden]) a")


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    """The page's address and the groups, for the example with hostile names and symbols."""
    folder = tmp_path_factory.mktemp("html")
    source = (EXAMPLES / "sprite.c").read_text().replace(";\n", f"; // </script>{HOSTILE}\n")
    (folder / f"{HOSTILE}.c").write_text(source)
    subprocess.run(["gcc", "-O1", "-g", "-fsanitize=address", f"{HOSTILE}.c", "-o", "sprite"],
                   cwd=folder, check=True)
    (folder / "in").mkdir()
    with tarfile.open(EXAMPLES / "findings.tar.xz") as archive:
        crashes = [member for member in archive if "/crashes/id" in member.name]
        for number, member in enumerate(crashes[::8]):
            (folder / "in" / f"{HOSTILE}{number}").write_bytes(archive.extractfile(member).read())
    (folder / "in" / os.fsdecode(HOSTILE.encode() + b"\n\x1b\xff")).write_text("passes")
    subprocess.run([IGOR, "triage", "--effort", "200", "in", "--", "./sprite", "@@"],
                   cwd=folder, check=True)
    report = json.loads(subprocess.check_output([IGOR, "report", "--format", "json"], cwd=folder))
    return (folder / "igor-out" / "report.html").as_uri(), report["groups"]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture
def groups(result):
    return result[1]


@pytest.fixture
def page(browser, result):
    browser.open(result[0])
    return browser


def test_every_group_is_shown_in_full(page, groups):
    assert page.listed() == [group["id"] for group in groups]
    assert len(page.texts(".heat rect")) == len(groups) ** 2
    for group in groups:
        assert group["title"] in page.texts("#bug h2")[0]
        assert page.texts(".command code") == [group["reproducer"]["command"]]
        assert len(page.texts(".graph .block")) == len(group["graph"]["nodes"])
        deciding = sum(length for _, length in group["reproducer"]["deciding"])
        assert len(page.texts(".hex mark")) == 2 * deciding  # as digits and as a letter
        page.press("j")
    assert not page.heard("Runtime.exceptionThrown", "Log.entryAdded")


def test_hostile_text_stays_text(page, groups):
    assert page.texts("#others li") == [f"in/{HOSTILE}\\x0a\\x1b\\xff"]
    assert page.texts("#bug .paths li") == groups[0]["inputs"]
    assert any(f"</script>{HOSTILE}" in line for line in page.texts(".source"))
    assert page.texts("img") == []
    assert len(page.texts("script")) == 2


def test_policy_blocks_injected_markup(page):
    attempt = "try { document.body.innerHTML = '<b>'; 'done' } catch (error) { error.name }"
    assert page.evaluate(attempt) == "TypeError"


def test_search_by_keyboard(page, groups):
    page.press("/division")
    assert page.listed() == [g["id"] for g in groups if g["kind"] == "division-by-zero"] != []


def test_sorting(page, groups):
    ids = sorted(group["id"] for group in groups)
    page.click("#list th button")
    assert page.listed() == ids
    page.click("#list th button")
    assert page.listed() == ids[::-1]


def test_address_chooses_the_group(browser, result):
    url, groups = result
    browser.open(f"{url}#{groups[-1]['id']}")
    assert browser.texts("#bug h2 .id") == [groups[-1]["id"]]


def test_fixed_bugs_and_retired_ids_keep_a_page(browser, build):
    write_cases("in", "a1", "a2", "a3", "a4", "b1", "b2", "c1", "d1")
    ids = by_name(triage("in", "--", build("gcc -g life/life.c"), "@@"), "group")
    igor("group", "merge", ids["c1"], ids["d1"])
    triage("in", "--", build("""gcc -g -DBUGS='"bcd"' life/life.c"""), "@@")
    url = Path("igor-out/report.html").resolve().as_uri()
    browser.open(f"{url}#{ids['a1']}")
    assert browser.texts("#bug h2 .id") == [ids["a1"]]
    assert browser.texts("#bug h2 .chip") == ["fixed"]
    assert ids["a1"] in browser.texts(".command code")[0]
    for _ in range(3):
        assert len(browser.listed()) == 3 and browser.listed()[-1] == ids["a1"]
        browser.click("#list th button")
    browser.open(f"{url}#{ids['d1']}")
    assert browser.texts("#bug h2 .id") == [ids["c1"]]
    assert browser.texts("#bug h2 .chip") == ["open"]
    assert ids["d1"] in browser.texts("#bug dd code")
    assert not browser.heard("Runtime.exceptionThrown", "Log.entryAdded")


def test_theme_switch(page):
    background = "getComputedStyle(document.body).backgroundColor"
    before = page.evaluate(background)
    page.click("#theme")
    assert page.evaluate(background) != before
