"""The HTML report of a real triage, as Chromium renders it."""

import json
import os
import random
import re
import shutil
import sqlite3
import subprocess
import tarfile
from pathlib import Path

import pytest
from harness import IGOR, ROOT, by_name, igor, report, triage, wait_until, write_cases

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
CHROMIUM = shutil.which("chromium")
HOSTILE = "<img src=x onerror=document.title='run'><!--<script>\"&amp;"
LEVELS = ["high", "medium", "low"]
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
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True,
                           awaitPromise=True)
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

    def enter(self):
        self.call("Input.dispatchKeyEvent", type="keyDown", key="Enter", text="\r",
                  windowsVirtualKeyCode=13)

    def shows(self, selector):
        return self.evaluate(f"document.querySelector({json.dumps(selector)}).checkVisibility()")

    def listed(self):
        return self.texts("#list tbody tr:not([hidden]) a")

    def search(self, text):
        self.evaluate("document.querySelector('#search').focus(); document.activeElement.select()")
        self.call("Input.insertText", text=text)

    def follow(self, name):
        """Goes to another fragment of the open page, as a link does."""
        self.evaluate("new Promise((done) => { addEventListener('hashchange', () => done());"
                      f" location.hash = {json.dumps(name)} }})")

    def unfold(self):
        self.evaluate("""Promise.all(Array.from(document.querySelectorAll('details:not([open])'),
            (fold) => new Promise((done) => { fold.ontoggle = () => done(); fold.open = true })
        ))""")

    def resize(self, width, height=800):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)

    def too_wide(self):
        """The elements that can be scrolled sideways."""
        return self.evaluate("""Array.from(document.querySelectorAll('html, body *:not(input)'))
            .filter((node) => node.scrollWidth > node.clientWidth &&
                (node.tagName == 'HTML' || getComputedStyle(node).overflowX == 'auto'))
            .map((node) => `${node.tagName}.${node.className}`)""")

    def download(self):
        """Saves the shown bug's reproducer, and returns its path."""
        name = self.evaluate("document.querySelector('a.download').download")
        path = Path("downloads", name).resolve()
        self.call("Page.setDownloadBehavior", behavior="allow", downloadPath=str(path.parent))
        self.evaluate("document.querySelector('a.download').scrollIntoView()")
        self.call("Runtime.evaluate", expression="document.querySelector('a.download').click()",
                  userGesture=True)
        wait_until(lambda: path.exists() and not list(path.parent.glob("*.crdownload")))
        return path

    def complaints(self):
        return self.heard("Runtime.exceptionThrown", "Log.entryAdded")


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    """The output folder and the groups, for the example with hostile names and symbols."""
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
    result = json.loads(subprocess.check_output([IGOR, "report", "--format", "json"], cwd=folder))
    return folder / "igor-out", result["groups"]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture
def groups(result):
    """In the page's order: the worst first, and then the largest."""
    return sorted(result[1], key=lambda group: LEVELS.index(group["severity"]["level"]))


@pytest.fixture
def page(browser, result):
    browser.resize(1400)
    browser.open((result[0] / "report.html").as_uri())
    return browser


@pytest.fixture
def store(result):
    """That of a copy of the folder, in igor-out."""
    shutil.copytree(result[0], "igor-out")
    connection = sqlite3.connect("igor-out/igor.db", isolation_level=None)
    yield connection
    connection.close()


def write_page():
    Path("page.html").write_text(igor("report", "--format", "html").stdout)
    return Path("page.html").resolve().as_uri()


def test_every_group_is_shown_in_full(page, groups):
    assert page.listed() == [group["id"] for group in groups]
    for group in groups:
        page.unfold()
        assert group["title"] in page.texts("#bug h2")[0]
        assert page.texts(".diagnosis") == [group["diagnosis"]["text"].replace("`", "")]
        assert page.texts(".guard") == ([group["guard"]["condition"]] if group["guard"] else [])
        assert page.texts(".command code") == [group["reproducer"]["command"]]
        assert len(page.texts(".graph .block")) == len(group["graph"]["nodes"])
        deciding = sum(length for _, length in group["reproducer"]["deciding"])
        fed = {field["offset"] + at for field in group["reproducer"]["fields"]
               for at in range(field["length"])}
        for dump in (".wide", ".narrow"):  # each byte as digits and as a letter
            assert len(page.texts(f"{dump} mark")) == 2 * deciding
            assert len(page.texts(f"{dump} u")) == 2 * len(fed)
        page.press("j")
    assert len(page.texts(".heat rect")) == len(groups) ** 2
    assert not page.complaints()


def test_a_bug_leads_with_the_words_that_show_prints(page, result, groups):
    [group] = [each for each in groups if each["title"].endswith("in print_frame")]
    page.follow(group["id"])
    assert page.texts("#bug h3")[:3] == [
        "What was tested", "Why this is one group", "How the nearest groups differ"]
    account = " ".join(page.texts(".account li"))
    assert "also fails on the untouched binary" in account
    assert f"All {group['input_count']} distinct inputs crash in read_u16" in account
    assert "same line, but gets there from parse_label" in account
    assert "and this one from print_frame" in account
    shown = " ".join(igor("show", "-o", result[0], group["id"]).stdout.split())
    for text in page.texts(".account li:not(:has(code, a))"):
        assert text in shown
    cured = next(each for each in groups if each["evidence"]["confidence"] == "high")
    page.follow(cured["id"])
    assert re.fullmatch(r"As a trial fix, igor .* tried then ran past the fault\.",
                        page.texts(".account li")[0])


def test_hostile_text_stays_text(page, groups):
    page.unfold()
    assert page.texts("#others li") == [f"in/{HOSTILE}\\x0a\\x1b\\xff"]
    assert page.texts("#bug .paths li") == groups[0]["inputs"]
    assert any(f"</script>{HOSTILE}" in line for line in page.texts(".source"))
    page.search(f"{HOSTILE}\\x0a")
    assert page.texts("#found li") == [f"in/{HOSTILE}\\x0a\\x1b\\xff ended without a crash"]
    page.follow(HOSTILE)
    assert page.texts("img") == []
    assert len(page.texts("script")) == 3


def test_any_of_250000_names_leads_to_its_group(browser, store, groups):
    hashes = [store.execute("SELECT hash FROM verdict WHERE bug = ?", [group["id"]]).fetchone()[0]
              for group in groups]
    paths = [f"größe/crashes/id:{n:06},sig:11,Src:{n * 7919 % 9973}" for n in range(250_000)]
    store.execute("BEGIN")
    store.executemany("INSERT INTO file (location, path, hash) VALUES (?1, ?1, ?2)",
                      ((path, hashes[n % len(groups)]) for n, path in enumerate(paths)))
    store.execute("COMMIT")
    browser.open(write_page())
    for n, text in [(249_999, Path(paths[-1]).name), (7, f"/elsewhere/{paths[7]}"),
                    (8, f"moved/{Path(paths[8]).name}"), (123_456, "ID:123456")]:
        browser.search(text)
        wanted = groups[n % len(groups)]["id"]
        assert browser.texts("#found li") == [f"{paths[n]} is in {wanted}"]
        assert browser.listed() == browser.texts("#bug h2 .id") == [wanted]
    browser.search("sig:11")
    assert "250,000 inputs match" in browser.texts("#matches")[0]
    browser.unfold()
    drawn = len(browser.texts("#bug .paths li"))
    browser.click("#bug .more")
    assert len(browser.texts("#bug .paths li")) == 2 * drawn
    assert browser.evaluate("document.querySelectorAll('*').length") < 5000  # so it stays quick
    browser.search("GRÖßE/cra")
    assert "250,000 inputs match" in browser.texts("#matches")[0]
    browser.search("größe")
    assert browser.listed() == browser.texts("#found li") == []


def test_a_page_alone_gives_the_reproducer_or_says_why_not(browser, store, groups):
    def replace(group, content):
        Path(group["reproducer"]["path"]).write_bytes(content)
        store.execute("UPDATE bug SET document = json_set(document, '$.reproducer.size', ?)"
                      " WHERE id = ?", [len(content), group["id"]])

    contents = [Path(groups[0]["reproducer"]["path"]).read_bytes(), bytes(range(256)) + b"\xff",
                random.Random(0).randbytes(1 << 20)]
    for group, content in zip(groups, [*contents, bytes((1 << 20) + 1)]):
        replace(group, content)
    linked = Path(groups[4]["reproducer"]["path"])
    linked.rename("outside")
    linked.symlink_to(Path("outside").resolve())
    url = write_page()
    shutil.rmtree("igor-out")
    browser.open(url)
    for group, content in zip(groups, contents):
        saved = browser.download()
        assert saved.name == f"{group['id']}-reproducer" and saved.read_bytes() == content
        browser.press("j")
    for group, reason in zip(groups[3:], ["too large (over 1 MiB)", "missing or changed"]):
        [notice] = browser.texts(".download")
        assert reason in notice and group["reproducer"]["path"] in notice
        browser.press("j")
    assert not browser.complaints()


def test_notes_and_builds_are_shown_as_text(browser, store):
    notes = [f"{HOSTILE}{number}" for number in range(5)]
    store.execute("UPDATE setting SET value = json_set(value, '$.notes', json(?))"
                  " WHERE name = 'summary'", [json.dumps(notes)])
    store.execute("UPDATE bug SET document = json_set(document, '$.builds', json(?))",
                  [json.dumps([{"name": HOSTILE, "text": "4 of 4 pass"}])])
    browser.open(write_page())
    browser.unfold()
    assert browser.texts(".note") == [f"Note: {note}" for note in notes]
    assert f"On the build {HOSTILE}, 4 of 4 pass." in browser.texts(".account li")


@pytest.mark.parametrize("width", [320, 800])
def test_nothing_scrolls_sideways(page, groups, width):
    page.resize(width)
    for _ in groups:
        page.unfold()
        assert page.too_wide() == []
        page.press("j")
    page.search("img")
    assert page.texts("#found li") and page.too_wide() == []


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


def test_address_chooses_the_group(browser, result, groups):
    browser.resize(320)
    browser.open(f"{(result[0] / 'report.html').as_uri()}#{groups[-1]['id'][:5]}")
    assert browser.texts("#bug h2 .id") == [groups[-1]["id"]]
    assert 0 <= browser.evaluate("document.querySelector('#bug').getBoundingClientRect().top") < 500
    assert browser.texts(".fate") == []
    browser.follow("012345")
    assert browser.texts("#bug h2") == browser.texts("[aria-current]") == []
    assert browser.texts(".fate")[0].startswith("No bug in this report has the id 012345.")


def test_a_group_that_was_split_off_says_how_it_fails(browser, build):
    write_cases("in", "a1", "a2")
    triage("in", "--", build("gcc -g life/life.c"), "@@")
    [group] = report()["groups"]
    split = igor("group", "split", group["id"], "in/a2").stdout.split()[1]
    browser.open(f"{Path('igor-out/report.html').resolve().as_uri()}#{split}")
    assert f"at life.c:{group['stack'][0]['line']}" in browser.texts("#bug .diagnosis")[0]


def test_fixed_bugs_and_retired_ids_keep_a_page(browser, build):
    write_cases("in", "a1", "a2", "a3", "a4", "b1", "b2", "c1", "d1")
    ids = by_name(triage("in", "--", build("gcc -g life/life.c"), "@@"), "group")
    igor("group", "merge", ids["c1"], ids["d1"])
    merged = " ".join(igor("show", ids["c1"]).stdout.split())
    assert "chosen with 'igor group'" in merged and "one distinct input" not in merged
    triage("in", "--", build("""gcc -g -DBUGS='"bcd"' life/life.c"""), "@@")
    url = Path("igor-out/report.html").resolve().as_uri()
    browser.open(f"{url}#{ids['a1']}")
    assert browser.texts("#bug h2 .id") == [ids["a1"]]
    assert browser.texts("#bug h2 .chip") == ["fixed"]
    assert browser.texts("#bug .notice")[0].startswith("This bug is fixed.")
    assert browser.download().read_bytes().startswith(b"a")
    assert ids["a1"] in browser.texts(".command code")[0]
    for _ in range(3):
        assert len(browser.listed()) == 3 and browser.listed()[-1] == ids["a1"]
        browser.click("#list th button")
    browser.open(f"{url}#{ids['d1']}")
    assert browser.texts("#bug h2 .id") == [ids["c1"]]
    assert browser.texts("#bug h2 .chip") == ["open"]
    assert browser.texts(".fate") == [f"{ids['d1']} was merged into {ids['c1']}, shown below."]
    assert not browser.complaints()


def test_a_released_folder_claims_only_what_that_release_saw(browser):
    with tarfile.open(ROOT / "tests" / "data" / "released" / "folder.tar.xz") as archive:
        archive.extractall()
    browser.open(write_page())
    result = report()
    for group in result["groups"] + result["fixed"]:
        browser.follow(group["id"])
        browser.unfold()
        assert group["title"] in browser.texts("#bug h2")[0]
        [text] = browser.texts("#bug")
        assert not any(word in text for word in ("trial", "undefined", "NaN"))
    assert not browser.complaints()


def test_the_worst_bug_comes_first_and_each_severity_is_counted(page, result, groups):
    levels = [group["severity"]["level"] for group in groups]
    assert result[1][0]["severity"]["level"] != levels[0]  # the largest is not the worst
    assert page.texts("#bug h2 .id") == [groups[0]["id"]]
    assert page.texts("#severities .chip") == [
        f"{levels.count(level)} {level}" for level in LEVELS if level in levels]


@pytest.mark.parametrize("keys", ["jjjk", "/division"])
def test_back_stays_in_the_report(page, groups, keys):
    page.press(keys)
    wait_until(lambda: page.texts("#bug h2 .id") != [groups[0]["id"]])
    page.evaluate("history.back()")
    wait_until(lambda: page.texts("#bug h2 .id") == [groups[0]["id"]])


@pytest.mark.parametrize("keys", ["j", "/overflow"])
def test_enter_moves_the_focus_to_the_bug(page, keys):
    page.press(keys)
    page.enter()
    wait_until(lambda: page.evaluate("document.activeElement.id") == "bug")


def test_a_search_without_a_match_shows_no_bug(page):
    page.search("no such words")
    assert not page.shows("#bug")
    page.search("overflow")
    assert page.shows("#bug")


@pytest.mark.parametrize("pasted", [
    "'id:000007,sig:11 x'", '"/elsewhere/id:000007,sig:11 x"', r"id\:000007\,sig\:11\ x"])
def test_a_name_is_found_as_it_was_pasted(browser, store, groups, pasted):
    store.execute("INSERT INTO file (location, path, hash) SELECT ?1, ?1, hash FROM verdict"
                  " WHERE bug = ?2 LIMIT 1", ["in/id:000007,sig:11 x", groups[2]["id"]])
    browser.open(write_page())
    browser.search(pasted)
    assert browser.texts("#found li") == [f"in/id:000007,sig:11 x is in {groups[2]['id']}"]


def test_confidence_says_on_how_many_inputs_it_rests(page, groups):
    group = next(each for each in groups
                 if each["evidence"]["confidence"] == "high" and each["input_count"] > 1)
    page.follow(group["id"])
    [text] = [each for each in page.texts(".account li") if each.startswith("Confidence")]
    assert re.search(r"cured (all \d+ inputs|the one input) tried", text)


def test_a_command_names_its_variables_and_says_that_it_was_copied(browser, store):
    store.execute("UPDATE bug SET document = json_set(document, '$.reproducer.command_pieces[0]',"
                  " ?)", ['KEY="${KEY:?}" MODE=1 SEAT="${SEAT:?}" ./target '])
    browser.open(write_page())
    assert browser.texts(".needs code") == ["KEY", "SEAT"]
    browser.call("Emulation.setFocusEmulationEnabled", enabled=True)
    browser.call("Runtime.evaluate", userGesture=True,
                 expression="document.querySelector('.command button').click()")
    wait_until(lambda: browser.texts(".command button") == ["Copied"])


def test_a_phone_gets_a_list_in_place_of_the_graph(page, groups):
    page.unfold()
    assert page.shows(".graph") and not page.shows(".blocks")
    page.resize(360)
    assert page.shows(".blocks") and not page.shows(".graph")
    assert len(page.texts(".blocks li")) == len(groups[0]["graph"]["nodes"])


def test_the_theme_switches_and_outlasts_a_reload(page, result):
    background = "getComputedStyle(document.body).backgroundColor"
    before = page.evaluate(background)
    page.click("#theme")
    assert page.evaluate(background) != before
    chosen = page.evaluate(background)
    page.open((result[0] / "report.html").as_uri())
    assert page.evaluate(background) == chosen
