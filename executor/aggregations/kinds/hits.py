"""top_hits and top_metrics."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from esplan.executor.aggregations import grouped
from esplan.executor.aggregations.axes import take
from esplan.executor.aggregations.base import Aggregator, Piece, Reduction, gather, runs
from esplan.executor.aggregations.limits import announce
from esplan.executor.aggregations.readings import entries
from esplan.executor.aggregations.scope import Members, Scope, joined
from esplan.executor.hits import add_matched_queries, explain_docs, render_hits
from esplan.executor.sorting import Hit, in_order, sort_ranks, top_sorted
from esplan.planner.aggregations.hits import TopHits, TopMetrics
from esplan.planner.aggregations.paths import Path
from esplan.planner.aggregations.sources import Source
from esplan.planner.sort import Sort, needs_scores
from esplan.runtime.arrays import F64, I64, Array
from esplan.runtime.json import Json
from esplan.runtime.ragged import stable_order

_HIT_ENTRIES = 200  # A fetched hit takes the memory of this many entries.


class Best(NamedTuple):
    """Each group's best hits in order, and what the result shows of each document among them."""

    hits: list[list[Hit]]
    shown: dict[int, Json]
    totals: I64 | None = None
    top_scores: F64 | None = None


def _best_hits(scope: Scope, sort: Sort, count: int, scored: bool) -> list[list[Hit]]:
    searcher, shard = scope.shard.searcher, scope.shard
    by_group: list[list[Hit]] = [[] for _ in range(scope.size)]
    for index, (leaf, members) in enumerate(zip(searcher.leaves, scope.members, strict=True)):
        if not len(members.rows):
            continue
        announce(4 * len(members.rows))
        rows, groups, places = _in_row_order(members, leaf.segment.row_count)
        scores = shard.scores(index, rows) if scored else None
        columns = [ranks.take(places) for ranks in sort_ranks(sort, searcher, leaf, rows, scores)]
        best = grouped.first_of_each(groups, columns, count)
        announce(len(best) * _HIT_ENTRIES)
        kept = np.unique(places[best])
        found = top_sorted(
            sort, searcher, leaf, rows[kept], None if scores is None else scores[kept], len(kept)
        )
        hits = {hit.doc: hit for hit in found}
        for group, doc in zip(groups[best].tolist(), (rows[places[best]] + leaf.base).tolist(), strict=True):
            by_group[group].append(hits[doc])
    return [in_order(sort, hits)[:count] for hits in by_group]


def _in_row_order(members: Members, row_count: int) -> tuple[Array, I64, I64]:
    """The distinct rows; and member by member in that order, the group and the row's place among them."""
    rows, groups = members
    if (rows[1:] > rows[:-1]).all():
        return rows, groups, np.arange(len(rows))
    order = stable_order(rows)
    distinct, places = grouped.renumber(rows[order], row_count)
    return distinct, groups[order], places


def _merged(pieces: Sequence[Piece], size: int, sort: Sort) -> list[list[Json]]:
    """For each result, what is shown of its hits, in order."""
    by_target: list[list[Hit]] = [[] for _ in range(size)]
    for part, targets in pieces:
        for group in (targets >= 0).nonzero()[0].tolist():
            by_target[targets[group]] += [hit._replace(group=part.shown[hit.doc]) for hit in part.hits[group]]
    return [[dict(hit.group) for hit in in_order(sort, hits)] for hits in by_target]


@runs(TopHits)
class TopHitsAggregator(Aggregator[TopHits]):
    def collect(self, scope: Scope) -> Best:
        node = self.node
        scored = node.shows_scores or needs_scores(node.sort)
        by_group = _best_hits(scope, node.sort, node.skip + node.size, scored)
        groups, top_scores = joined([part.groups for part in scope.members]), np.full(scope.size, -np.inf)
        if node.shows_scores:
            scores = [scope.shard.scores(index, part.rows) for index, part in enumerate(scope.members)]
            top_scores = grouped.greatest(groups, joined(scores, np.float32).astype(np.float64), scope.size)
        shown = self._fetch(scope, list({hit.doc: hit for hits in by_group for hit in hits}.values()))
        return Best(by_group, shown, grouped.totals(groups, None, scope.size), top_scores)

    def _fetch(self, scope: Scope, hits: list[Hit]) -> dict[int, Json]:
        node, searcher, docs = self.node, scope.shard.searcher, [hit.doc for hit in hits]
        hits = hits if node.shows_scores else [hit._replace(score=None) for hit in hits]
        rendered = render_hits(node.fetch, node.sort, searcher, hits)
        add_matched_queries(rendered, dict(node.named), searcher, docs)
        if node.explain:
            for shown, explanation in zip(
                rendered, explain_docs(searcher, scope.shard.scoring, docs), strict=True
            ):
                shown["_explanation"] = explanation.to_json()
        return dict(zip(docs, rendered, strict=True))

    def reduce(self, pieces: Sequence[Piece], size: int, reduction: Reduction) -> list[Json]:
        node = self.node
        totals = grouped.totals(*gather(pieces, lambda part: part.totals), size).tolist()
        top_scores = grouped.greatest(*gather(pieces, lambda part: part.top_scores), size).astype(np.float32)
        return [
            {
                "hits": {
                    "total": total if reduction.totals_as_int else {"value": total, "relation": "eq"},
                    "max_score": top if np.isfinite(top) else None,
                    "hits": hits[node.skip : node.skip + node.size],
                }
            }
            for total, top, hits in zip(totals, top_scores, _merged(pieces, size, node.sort), strict=True)
        ]


@runs(TopMetrics)
class TopMetricsAggregator(Aggregator[TopMetrics]):
    def collect(self, scope: Scope) -> Best:
        node = self.node
        by_group = _best_hits(scope, node.sort, node.size, needs_scores(node.sort))
        hits = {hit.doc: hit for hits in by_group for hit in hits}
        docs = np.array(list(hits), np.int64)
        columns = [_least_values(scope, source, docs) for source in node.sources]
        shown = {
            doc: {
                "sort": [node.sort[0].render(hit.values[0])],
                "metrics": dict(zip(node.fields, values, strict=True)),
            }
            for (doc, hit), *values in zip(hits.items(), *columns, strict=True)
        }
        return Best(by_group, shown)

    def reduce(self, pieces: Sequence[Piece], size: int, reduction: Reduction) -> list[Json]:
        node = self.node
        tops = [hits[: node.size] for hits in _merged(pieces, size, node.sort)]
        for hit in (hit for top in tops for hit in top):
            pairs = zip(hit["metrics"].items(), node.sources, strict=False)
            hit["metrics"] = {
                name: value if value is None else source.format.codec.format(value)
                for (name, value), source in pairs
            }
        return [{"top": top} for top in tops]

    def sort_values(self, pieces: Sequence[Piece], size: int, path: Path) -> F64:
        tops = _merged(pieces, size, self.node.sort)
        return np.array([hits[0]["metrics"][path.output] if hits else None for hits in tops], np.float64)


def _least_values(scope: Scope, source: Source, docs: I64) -> list[Any]:
    """Each document's least value, or None."""
    axis, searcher, codes = scope.axis(source), scope.shard.searcher, np.empty(len(docs), np.int64)
    for leaf, rows, places in searcher.by_leaf(docs):
        lookup = axis.lookups[searcher.leaves.index(leaf)]
        owners, ordinals = entries(lookup.column, rows)
        codes[places] = lookup.table[ordinals if owners is None else ordinals[grouped.ranks(owners) == 0]]
    values = iter(take(axis.keys, codes[codes < axis.width]))
    return [next(values) if held else None for held in (codes < axis.width).tolist()]
