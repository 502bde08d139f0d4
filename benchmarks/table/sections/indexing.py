"""The rate of `_bulk`, the size on disk, and memory."""

from collections.abc import Iterator

from benchmarks.table import loading
from benchmarks.table.page import Table, times
from benchmarks.table.run import Run
from benchmarks.table.workloads import SEARCHES


def measure(run: Run) -> Iterator[Table]:
    load = run.fresh_load(run.options.copies)
    run.provide_peer(run.corpora)
    table = Table("Loading by `_bulk`.", "Measure", "Peer", "esplan", "esplan / peer")
    for name, corpus in run.corpora.items():
        theirs = loading.load(run.peer, scratch := corpus._replace(name=f"bench-loading-{name}"))
        run.peer.call(f"DELETE /{scratch.name}")
        ours = load.rates[name]
        label = f"{name} ({corpus.size:,}), documents a second"
        table.add(label, f"{theirs:,.0f}", f"{ours:,.0f}", times(ours / theirs))
        theirs = loading.statistics_of(run.peer, corpus)["store"]["size_in_bytes"] / 1e6
        ours = load.megabytes_on_disk[name]
        table.add(f"{name}, MB on disk", f"{theirs:,.0f}", f"{ours:,.0f}", times(ours / theirs))
    table.add("MB of memory at the peak of indexing and merging", "", f"{load.peak_megabytes:,.0f}", "")
    with run.serving(run.corpora) as server, server.sampling_memory() as memory:
        for workload in SEARCHES.values():
            run.time(workload, run.data, (server.http, run.corpora))
    table.add("MB of memory at the peak of serving searches", "", f"{max(memory):,.0f}", "")
    yield table
