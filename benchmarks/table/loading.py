"""Putting a corpus into a server, by `_bulk`."""

import time
from collections.abc import Iterator
from itertools import accumulate, islice, pairwise

from benchmarks.table.corpora import Corpus
from benchmarks.table.doors import Http
from esplan.runtime.json import Json

BULK_SIZE = 5_000
UNMERGED = {"merge.policy.segments_per_tier": 100, "merge.policy.floor_segment": "1kb"}


def holds(server: Http, index: str, count: int) -> bool:
    return server.call(f"GET /{index}/_count", missing_ok=True).get("count") == count


def provide(server: Http, corpus: Corpus) -> None:
    if not holds(server, corpus.name, corpus.live):
        load(server, corpus)
        settle(server, corpus)


def load(server: Http, corpus: Corpus) -> float:
    """Documents a second, until all are searchable. Only the time spent in requests counts."""
    print(f"  loading {corpus.name} into {server.url}", flush=True)
    server.call(f"DELETE /{corpus.name}", missing_ok=True)
    server.call(f"PUT /{corpus.name}", _definition(server, corpus))
    writes = (
        b'{"index":{"_id":"%d"}}\n%b\n' % numbered if corpus.numbered else b'{"index":{}}\n%b\n' % numbered[1]
        for numbered in enumerate(corpus.lines())
    )
    shares = [0, *accumulate(corpus.segments or [1])]
    ends = [corpus.size * share // shares[-1] for share in shares]
    return corpus.size / sum(_send(server, corpus, islice(writes, b - a)) for a, b in pairwise(ends))


def settle(server: Http, corpus: Corpus) -> None:
    _send(server, corpus, (b'{"delete":{"_id":"%d"}}\n' % number for number in corpus.deleted))
    if not corpus.segments:
        server.call(f"POST /{corpus.name}/_forcemerge?max_num_segments=1")
    server.call(f"POST /{corpus.name}/_refresh")
    server.call(f"POST /{corpus.name}/_flush")


def statistics_of(server: Http, corpus: Corpus) -> Json:
    return server.call(f"GET {server.path(corpus.name)}/_stats")["_all"]["primaries"]


def _send(server: Http, corpus: Corpus, writes: Iterator[bytes]) -> float:
    seconds = 0.0
    while body := b"".join(islice(writes, BULK_SIZE)):
        seconds -= time.perf_counter()
        if server.call(f"POST /{corpus.name}/_bulk?filter_path=errors", body)["errors"]:
            raise SystemExit(f"{server.url} refused a document of {corpus.name}")
        seconds += time.perf_counter()
    started = time.perf_counter()
    server.call(f"POST /{corpus.name}/_refresh")
    return seconds + time.perf_counter() - started


def _definition(server: Http, corpus: Corpus) -> Json:
    settings = corpus.definition.get("settings", {}) | (UNMERGED if corpus.segments else {})
    if server.call("GET /")["version"].get("distribution") == "opensearch":
        # So that it scores and routes as Elasticsearch 9 does.
        settings["similarity.default.type"] = "LegacyBM25"
        settings["number_of_routing_shards"] = settings.get("number_of_shards", 1)
    return corpus.definition | {"settings": settings}
