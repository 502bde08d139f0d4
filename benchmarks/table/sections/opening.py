"""From a stored index to its first answer, with the kernels cached and without."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.table.doors import ESPLAN, CommandLine
from benchmarks.table.page import Table, times
from benchmarks.table.run import Run
from benchmarks.table.server import serving
from benchmarks.table.timing import Request, Timing, in_turns
from benchmarks.table.workloads import ESSENCE, SEARCHES


def measure(run: Run) -> Iterator[Table]:
    folder, text, restart = run.stored(run.corpora), run.corpora["text"], run.options.peer_restart
    run.provide_peer(run.corpora)
    requests = run.requests(SEARCHES["OR"], run.data, run.options.commands + 1)
    sends = [partial(door.search, text.name) for door in (run.peer, CommandLine(folder))]
    expected, command = in_turns(sends, requests, ESSENCE["search"])
    caption = f"From starting a process to its first answer, with {text.size:,} texts."
    table = Table(caption, "Process", "Median", "Peer's restart / esplan", "Answers")
    for label, timing in (
        ("`esplan serve`", _served(folder, text.name, requests)),
        ("`esplan search`", command),
    ):
        median = statistics.median(timing.seconds)
        ratio = times(restart / median) if restart else ""
        table.add(label, f"{median:.2f} s", ratio, run.verdict([(timing, expected)]))
    if restart:
        table.add("The peer, as given by `--peer-restart`", f"{restart:.2f} s", "", "")
    yield table


def measure_compiling(run: Run) -> Iterator[Table]:
    folder, text = run.stored(run.corpora), run.corpora["text"]
    table = Table("With an empty cache of kernels.", "Job", "Time")
    request = ({"query": {"match_phrase": {"body": "of the"}}},)  # Rare words would need no compiling.
    jobs: dict[str, Callable[[dict[str, str]], object]] = {
        f"A first search of {text.size:,} texts": lambda env: CommandLine(folder, env).search(
            text.name, *request
        ),
        "`esplan warmup`": lambda env: subprocess.check_output([*ESPLAN, "warmup"], env=env),
    }
    for label, job in jobs.items():
        with tempfile.TemporaryDirectory() as cache:
            started = time.perf_counter()
            job(os.environ | {"ESPLAN_CACHE": cache})
            table.add(label, f"{time.perf_counter() - started:.1f} s")
    yield table


def _served(folder: Path, index: str, requests: list[Request]) -> Timing:
    timing = Timing([], [])
    for request in requests:
        started = time.perf_counter()
        with serving(folder) as server:
            timing.answers.append(ESSENCE["search"](server.http.search(index, *request)))
            timing.seconds.append(time.perf_counter() - started)
    return timing
