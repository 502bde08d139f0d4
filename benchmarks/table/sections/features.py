"""Each feature through each door, beside the peer over HTTP."""

from collections.abc import Iterator
from functools import partial

import esplan
from benchmarks.table.corpora import DataFolder
from benchmarks.table.doors import Client, CommandLine, Library
from benchmarks.table.page import Table, milliseconds
from benchmarks.table.run import DATA_SETS, Corpora, Run
from benchmarks.table.timing import Timing, in_turns
from benchmarks.table.workloads import ESSENCE, FEATURES

SMALL = 1_000
DOORS = ("Peer", "HTTP", "Client", "Library", "CLI")


def measure(run: Run) -> Iterator[Table]:
    small = run.data._replace(limit=min(SMALL, run.data.limit or SMALL))
    for data, copied in ((small, {name: small.copied(name) for name in DATA_SETS}), (run.data, run.corpora)):
        groups = [copied, {"trips": data.trips(), "edited": data.edited()}]
        rows = [row for corpora in groups for row in _through_each_door(run, data, corpora)]
        caption = f"Mean time of a request, with {copied['text'].size:,} texts."
        table = Table(caption, "Feature", "Documents", *DOORS, "Peer / HTTP", "Answers")
        for name, size, timings in rows:
            peer, *ours = timings.values()
            means = [milliseconds(timings[door].mean) if door in timings else "" for door in DOORS]
            ratio = table.ratio(peer.mean / timings["HTTP"].mean)
            table.add(name, f"{size:,}", *means, ratio, run.verdict((own, peer) for own in ours))
        yield table


def _through_each_door(
    run: Run, data: DataFolder, corpora: Corpora
) -> list[tuple[str, int, dict[str, Timing]]]:
    """One process at a time may have the data folder open, so the doors come one after another."""
    workloads = {name: workload for name, workload in FEATURES.items() if workload.corpus in corpora}
    timings, folder = {}, run.folder(corpora)
    run.provide_peer(corpora)
    with run.serving(corpora) as server:
        for name, workload in workloads.items():
            print(f"  {name}", flush=True)
            pair = run.time(workload, data, (run.peer, corpora), (server.http, corpora))
            timings[name] = dict(zip(("Peer", "HTTP"), pair, strict=True))
    with esplan.open(folder) as engine:
        for label, door in (("Client", Client(engine)), ("Library", Library(engine))):
            for name, workload in workloads.items():
                [timings[name][label]] = run.time(workload, data, (door, corpora))
    for name, workload in workloads.items():
        if workload.method == "search" and run.options.commands:
            send = partial(CommandLine(folder).search, corpora[workload.corpus].name)
            requests = run.requests(workload, data, run.options.commands)
            [timings[name]["CLI"]] = in_turns([send], requests, ESSENCE["search"])
    return [(name, corpora[workload.corpus].size, timings[name]) for name, workload in workloads.items()]
