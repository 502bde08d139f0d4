import re
import subprocess
import sys
from contextlib import contextmanager
from urllib.request import ProxyHandler, Request, build_opener

import esplan

ESPLAN = [sys.executable, "-m", "esplan"]


@contextmanager
def serving(*options):
    with subprocess.Popen(
        [*ESPLAN, "serve", "--port", "0", *options], stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            yield server, re.search(r"http://[\d.:]+", server.stderr.readline())[0]
        finally:
            server.kill()


def test_it_serves_a_folder_alone_and_stops_cleanly(tmp_path):
    with serving("--data", tmp_path) as (server, url):
        write = Request(f"{url}/books/_doc/1", b"{}", {"Content-Type": "application/json"})
        with build_opener(ProxyHandler({})).open(write) as response:
            assert response.status == 201
        second = subprocess.run(
            [*ESPLAN, "serve", "--port", "0", "--data", tmp_path], capture_output=True, text=True
        )
        assert (second.returncode, "is in use" in second.stderr, "Traceback" in second.stderr) == (
            2,
            True,
            False,
        )
        server.terminate()
        assert (server.wait(), server.stderr.read()) == (0, "")
    with esplan.open(tmp_path) as engine:
        assert engine.index("books").count() == 1
