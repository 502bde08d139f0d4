"""How many of the true nearest neighbours sample searches find, and why not more."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean, median
from time import perf_counter_ns
from typing import NamedTuple

from esplan.engine.insight.inquiry import Inquiry
from esplan.engine.insight.timings import duration
from esplan.executor.operators.knn import neighbours
from esplan.executor.searcher import Searcher
from esplan.executor.vectors.shard_search import search_of
from esplan.planner.outline.parts import parts_of
from esplan.planner.queries.knn import Knn
from esplan.runtime.errors import EsplanError
from esplan.runtime.pages import Bar, Piece, Section, Table, count
from esplan.storage.vectors import Indexing

SWEEP = (10, 20, 50, 100, 200, 500, 1000)
GOOD_RECALL = 0.95
DEFAULT_M, DEFAULT_EF_CONSTRUCTION = 16, 100
_EVERY_VECTOR = 1 << 40  # With this many candidates, a scan is always cheaper than a walk.


class Sample(NamedTuple):
    """One knn search of a request, as each shard's index has compiled it."""

    inquiry: Inquiry
    queries: dict[int, Knn]

    def run(self, candidates: int | None) -> tuple[list[float], int, int]:
        """The best scores, the nanoseconds, and the vectors compared."""
        scores, compared, started = list[float](), 0, perf_counter_ns()
        for place, query in self.queries.items():
            search = self.inquiry.fleet.searches[place]
            searcher = Searcher(
                self.inquiry.views[place].snapshot, search.mapping, search.name, now=search.now
            )
            searcher.alias_filter = search.alias_filter
            widened = replace(query, candidates=max(candidates or query.candidates, query.k))
            scores += [float(hit.score) for hit in neighbours(widened, searcher)]
            compared += searcher.vectors_compared
        return sorted(scores, reverse=True)[: query.k], perf_counter_ns() - started, compared


class Measurement(NamedTuple):
    num_candidates: int | None
    """None for each request's own."""
    recall: float
    nanos: float
    """The median time of finding the neighbours."""
    compared: float


class RecallReport(NamedTuple):
    searches: int
    as_written: Measurement
    sweep: list[Measurement]
    exact: Measurement
    findings: list[str]


def samples_of(inquiry: Inquiry) -> list[Sample]:
    by_shard = {
        place: [
            node for part in parts_of(search.compiled) for node in part.query.walk() if isinstance(node, Knn)
        ]
        for place, search in inquiry.fleet.searches.items()
    }
    if not (most := max(map(len, by_shard.values()))):
        raise EsplanError("this request has no knn search of a mapped field", code="no-knn")
    return [
        Sample(inquiry, {place: queries[at] for place, queries in by_shard.items() if len(queries) == most})
        for at in range(most)
    ]


def measure_recall(samples: Sequence[Sample], sweep: Sequence[int] = SWEEP) -> RecallReport:
    """A hit counts as found if it scores as well as the last true neighbour, since ties are as near."""
    truths = [sample.run(_EVERY_VECTOR)[0] for sample in samples]

    def measure(candidates: int | None) -> Measurement:
        scores, nanos, compared = zip(*[sample.run(candidates) for sample in samples], strict=True)
        shares = [
            sum(score >= truth[-1] for score in found) / len(truth) if truth else 1.0
            for found, truth in zip(scores, truths, strict=True)
        ]
        return Measurement(candidates, fmean(shares), median(nanos), fmean(compared))

    least = min(query.k for sample in samples for query in sample.queries.values())
    as_written = measure(None)
    swept = [measure(each) for each in sorted({max(each, least) for each in sweep})]
    exact = measure(_EVERY_VECTOR)._replace(num_candidates=None)
    return RecallReport(len(samples), as_written, swept, exact, list(_findings(samples, as_written, swept)))


def _findings(samples: Sequence[Sample], as_written: Measurement, sweep: list[Measurement]) -> Iterator[str]:
    graphs, shards = _graphs(samples)
    if not graphs:
        yield "No segment has a graph, as they are small or their type is flat, so every search is exact."
        return
    if as_written.recall >= GOOD_RECALL:
        yield f"Recall as written is at least {GOOD_RECALL}."
    else:
        yield from _causes(graphs, sweep)
    if len(graphs) > shards:
        yield (
            f"Segment count: each of {len(graphs)} graphs is searched with all the candidates. That costs "
            "time and raises recall. After a merge, the same num_candidates will find less."
        )


def _causes(graphs: list[Indexing], sweep: list[Measurement]) -> Iterator[str]:
    """The likeliest first."""
    if (beam := min(graph.ef_construction for graph in graphs)) < DEFAULT_EF_CONSTRUCTION:
        yield f"Low ef_construction: a graph has {beam}. Reindex with {DEFAULT_EF_CONSTRUCTION} or more."
    if (m := min(graph.m for graph in graphs)) < DEFAULT_M:
        yield f"Low m: a graph has {m}. Reindex with {DEFAULT_M} or more."
    if enough := next((each for each in sweep if each.recall >= GOOD_RECALL), None):
        yield f"Few candidates: with {enough.num_candidates}, recall is {enough.recall:.3f}."
    else:
        yield "No num_candidates that was tried is enough: raise it, or m and ef_construction."


def _graphs(samples: Sequence[Sample]) -> tuple[list[Indexing], int]:
    """How each graph was built, and the number of pairs of a shard and a field."""
    searched = {
        (sample.inquiry.views[place].snapshot, query.field)
        for sample in samples
        for place, query in sample.queries.items()
    }
    searches = [search_of(leaf.segment, field) for snapshot, field in searched for leaf in snapshot.leaves]
    return [search.index.indexing for search in searches if search and search.has_graph], len(searched)


def recall_sections(report: RecallReport) -> list[Section]:
    named = [("as written", report.as_written), *((f"{each.num_candidates}", each) for each in report.sweep)]
    rows = [
        (name, f"{recall:.3f}", duration(nanos), f"{compared:,.0f}", Bar([Piece("recall", recall)]))
        for name, (_, recall, nanos, compared) in [*named, ("exact", report.exact)]
    ]
    table = Table(("num_candidates", "recall", "median time", "vectors compared", ""), rows)
    return [
        Section(f"Recall@k over {count(report.searches, 'sample')}", [table]),
        Section("Findings", report.findings),
    ]
