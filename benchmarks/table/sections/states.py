"""Searches of an index with many segments and deletions, and of one with five shards."""

from collections.abc import Iterator

from benchmarks.table.loading import statistics_of
from benchmarks.table.page import Table, milliseconds
from benchmarks.table.run import Run
from benchmarks.table.workloads import TEXT_SEARCHES


def measure(run: Run) -> Iterator[Table]:
    for state, corpus in (
        ("a tenth of them deleted", run.data.segmented()),
        ("in five shards", run.data.sharded()),
    ):
        run.provide_peer(corpora := {"text": corpus})
        with run.serving(corpora) as server:
            theirs, ours = (
                statistics_of(each, corpus)["segments"]["count"] for each in (run.peer, server.http)
            )
            caption = f"{corpus.size:,} texts, {state}. The peer has {theirs} segments, and esplan {ours}."
            table = Table(caption, "Search", "Peer", "esplan", "Peer / esplan", "Answers")
            for name, workload in TEXT_SEARCHES.items():
                peer, own = run.time(workload, run.data, (run.peer, corpora), (server.http, corpora))
                means = milliseconds(peer.mean), milliseconds(own.mean)
                table.add(name, *means, table.ratio(peer.mean / own.mean), run.verdict([(own, peer)]))
        yield table
