"""Requests a second and the 99th percentile, with several clients at once."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle

import numpy as np

from benchmarks.table.doors import Http
from benchmarks.table.page import Table, milliseconds, times
from benchmarks.table.run import Run
from benchmarks.table.timing import Request, Timing
from benchmarks.table.workloads import ESSENCE, SEARCHES

CLIENTS = 8
REQUESTS_A_SECOND = 1_000  # Drawn for each client. One that sends more begins again.
MIXES = {"term, OR, AND, phrase": ("term", "OR", "AND", "phrase"), "every search": tuple(SEARCHES)}


def measure(run: Run) -> Iterator[Table]:
    run.provide_peer(run.corpora)
    caption = f"{CLIENTS} clients, with {run.corpora['text'].size:,} texts."
    rates, tails = ("Peer, a second", "esplan, a second", "Gain"), ("Peer's p99", "esplan's p99", "Gain")
    table = Table(caption, "Mix", *rates, *tails, "Answers")
    with run.serving(run.corpora) as server:
        for label, mix in MIXES.items():
            warming, timed = _scripts(run, mix, "warming"), _scripts(run, mix, "timed")
            for each in (server.http, run.peer):
                _press(each, warming, run.options.warm * 2)
            their_rate, peer = _press(run.peer, timed, run.options.seconds)
            our_rate, own = _press(server.http, timed, run.options.seconds)
            their_tail, our_tail = _p99(peer), _p99(own)
            table.add(
                label,
                *(f"{their_rate:,.0f}", f"{our_rate:,.0f}", times(our_rate / their_rate)),
                *(milliseconds(their_tail), milliseconds(our_tail), times(their_tail / our_tail)),
                run.verdict(zip(own, peer, strict=True)),
            )
    yield table


def _scripts(run: Run, mix: tuple[str, ...], purpose: str) -> list[list[Request]]:
    """The requests of each client."""
    draw, count = run.draw(run.data, purpose), int(run.options.seconds * REQUESTS_A_SECOND) + 1
    return [
        [
            (run.corpora[SEARCHES[name].corpus].name, *SEARCHES[name].arguments(draw))
            for name in draw.random.choices(mix, k=count)
        ]
        for _ in range(CLIENTS)
    ]


def _press(server: Http, scripts: list[list[Request]], seconds: float) -> tuple[float, list[Timing]]:
    """Requests a second, and each client's timing."""
    started = time.monotonic()

    def client(requests: list[Request]) -> Timing:
        timing, endless = Timing([], []), cycle(requests)
        with Http(server.url, server.names) as connection:
            while not timing.seconds or time.monotonic() < started + seconds:
                timing.add(connection.search, next(endless), ESSENCE["search"])
        return timing

    with ThreadPoolExecutor(len(scripts)) as pool:
        timings = list(pool.map(client, scripts))
    return sum(len(timing.seconds) for timing in timings) / (time.monotonic() - started), timings


def _p99(timings: list[Timing]) -> float:
    return float(np.percentile([seconds for timing in timings for seconds in timing.seconds], 99))
