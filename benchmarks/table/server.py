"""An esplan server in a process of its own, on a free loopback port."""

import re
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks.table.doors import ESPLAN, Http

START_SECONDS, SAMPLE_SECONDS = 300, 0.02


class Server(NamedTuple):
    http: Http
    pid: int

    def megabytes(self) -> float:
        """Resident memory without mapped files, as Linux counts it."""
        status = Path(f"/proc/{self.pid}/status").read_text()
        return sum(map(int, re.findall(r"Rss(?:Anon|Shmem):\s+(\d+)", status))) * 1024 / 1e6

    @contextmanager
    def sampling_memory(self) -> Iterator[list[float]]:
        samples, done = [self.megabytes()], threading.Event()

        def sample() -> None:
            while not done.wait(SAMPLE_SECONDS):
                samples.append(self.megabytes())

        threading.Thread(target=sample, daemon=True).start()
        try:
            yield samples
        finally:
            done.set()


@contextmanager
def serving(folder: Path) -> Iterator[Server]:
    command = [*ESPLAN, "serve", "--port", "0", "--data", folder]
    with tempfile.NamedTemporaryFile() as log, subprocess.Popen(command, stderr=log) as process:
        try:
            with Http(_announced_url(process, Path(log.name))) as http:
                yield Server(http, process.pid)
        finally:
            process.terminate()


def _announced_url(process: subprocess.Popen[bytes], log: Path) -> str:
    deadline = time.monotonic() + START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        if found := re.search(r"serving (http://\S+),", log.read_text()):
            return found[1]
        time.sleep(0.005)
    raise SystemExit(f"the server did not start: {log.read_text()}")
