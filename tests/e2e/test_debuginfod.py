"""igor asks debuginfod servers only with --debuginfod."""

import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from harness import igor, report, write_files


@pytest.fixture
def server(build):
    """Serves the debug file of ./stripped, which crashes on the input in in/."""
    write_files("in", {"null": "z"})
    target = build("gcc -g -Wl,--build-id=0x1234abcd toolchains/owners.c")
    subprocess.run(["strip", target, "-o", "stripped"], check=True)
    files, asked = {"/buildid/1234abcd/debuginfo": target.read_bytes()}, []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            body = files.get(self.path, b"")
            self.send_response(200 if body else 404)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as mock:
        threading.Thread(target=mock.serve_forever, args=[0.01]).start()
        yield SimpleNamespace(files=files, asked=asked, env=os.environ | {
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{mock.server_port}", "no_proxy": "127.0.0.1",
            "DEBUGINFOD_CACHE_PATH": os.path.abspath("cache")})
        mock.shutdown()


def triage_stripped(server, *words):
    return igor("triage", "--effort", 0, *words, "in", "--", "./stripped", "@@", env=server.env)


def test_a_server_is_asked_only_with_the_option(server):
    assert "waiting" not in triage_stripped(server).stderr
    assert server.asked == [] and "try --debuginfod" in report()["notes"][0]

    done = triage_stripped(server, "--debuginfod")
    assert server.asked == list(server.files)
    assert done.stderr.count("waiting for debuginfod") == 1
    assert "owners.c" in done.stdout and report()["notes"] == []


def test_a_server_that_lacks_the_file_is_no_failure(server):
    server.files.clear()
    assert "gave no debug file" in triage_stripped(server, "--debuginfod").stderr
    assert server.asked and len(report()["groups"]) == 1


@pytest.mark.parametrize("words", [[], ["--debuginfod"]])
def test_a_symbolizer_that_a_run_starts_knows_no_server(server, words):
    write_files(".", {"wrapper": '#!/bin/sh\necho "[$DEBUGINFOD_URLS]" >seen\nkill -SEGV $$\n'})
    os.chmod("wrapper", 0o755)
    igor("triage", "--effort", 0, "--unconfined", *words, "in", "--", "./wrapper", env=server.env)
    assert Path("seen").read_text() == "[]\n"


def test_slurm_shards_get_the_option_and_the_servers(server):
    write_files("bin", {"sbatch": '#!/bin/sh\necho "$DEBUGINFOD_URLS" "$@" >submitted\n'})
    os.chmod("bin/sbatch", 0o755)
    igor("triage", "--slurm", 2, "--debuginfod", "in", "--", "./stripped", "@@", status=1,
         env=server.env | {"PATH": f"{os.path.abspath('bin')}:{os.environ['PATH']}"})
    words = Path("submitted").read_text().split()
    assert words[0] == server.env["DEBUGINFOD_URLS"] and "--debuginfod" in words


def test_a_dummy_client_is_refused(server, build):
    os.symlink(build("gcc -shared -x c /dev/null"), "libdebuginfod.so.1")
    done = igor("triage", "--debuginfod", "in", "--", "./stripped", status=1,
                env=server.env | {"LD_LIBRARY_PATH": os.getcwd()})
    assert "makes no client" in done.stderr


def test_the_option_needs_a_server():
    write_files("in", {"a": "a"})
    done = igor("triage", "--debuginfod", "in", "--", "/bin/true", status=2,
                env=os.environ | {"DEBUGINFOD_URLS": ""})
    assert "DEBUGINFOD_URLS" in done.stderr
