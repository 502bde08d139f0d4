"""The part of fetching that shows why a joining query matched each hit."""

from collections.abc import Iterator, Mapping
from typing import TypeAlias

import numpy as np

from esplan.executor.computed import Scored
from esplan.executor.hits import add_matched_queries, explain_docs, render_hits
from esplan.executor.nesting import children_of, level_bits, parents_of
from esplan.executor.operators.joins import join_keys
from esplan.executor.operators.percolate import add_slots
from esplan.executor.searcher import Searcher
from esplan.executor.sorting import Hit, in_order, top_sorted
from esplan.planner.inner_hits import InnerHitsPlan
from esplan.planner.physical import Operator
from esplan.planner.queries.joins import Join, Nested
from esplan.planner.queries.percolate import Percolate
from esplan.runtime import bitsets
from esplan.runtime.arrays import I64, Array
from esplan.runtime.json import Json
from esplan.runtime.patience import PYTHON_STEP, spend
from esplan.storage.snapshot import Leaf

Found: TypeAlias = tuple[int, Leaf, Scored]  # a hit's place, and its inner matches in one leaf


def add_inner_hits(
    plans: Mapping[str, InnerHitsPlan | Percolate], searcher: Searcher, docs: I64, hits: list[Json]
) -> None:
    add_slots([plan for plan in plans.values() if isinstance(plan, Percolate)], searcher, docs, hits)
    for name, plan in plans.items():
        if isinstance(plan, InnerHitsPlan):
            for hit, inner in zip(hits, _inner_hits(plan, searcher, docs), strict=True):
                hit.setdefault("inner_hits", {})[name] = {"hits": inner}


def _inner_hits(plan: InnerHitsPlan, searcher: Searcher, docs: I64) -> list[Json]:
    spend(len(docs) * 100 * PYTHON_STEP)
    join, options = plan.join, plan.options
    query = searcher.plan(join.query, scores=True)
    found: list[list[tuple[Leaf, Scored]]] = [[] for _ in docs]
    matches = (
        _objects(join, query, searcher, docs)
        if isinstance(join, Nested)
        else _kin(join, query, searcher, docs)
    )
    for place, leaf, scored in matches:
        found[place].append((leaf, scored))
    end, shows_scores = options.from_ + options.size, options.track_scores or not plan.sort
    pages = []
    for parts in found:
        best = [hit for leaf, part in parts for hit in top_sorted(plan.sort, searcher, leaf, *part, end)]
        page = in_order(plan.sort, best)[options.from_ : end]
        pages.append(page if shows_scores else [hit._replace(score=None) for hit in page])
    shown = iter(_render(plan, query, searcher, [hit for page in pages for hit in page]))
    return [
        {
            "total": {"value": sum(len(part.rows) for _, part in parts), "relation": "eq"},
            "max_score": max(part.scores.max() for _, part in parts)
            if parts and shows_scores and end
            else None,
            "hits": [next(shown) for _ in page],
        }
        for parts, page in zip(found, pages, strict=True)
    ]


def _render(plan: InnerHitsPlan, query: Operator, searcher: Searcher, hits: list[Hit]) -> list[Json]:
    rendered, docs = render_hits(plan.fetch, plan.sort, searcher, hits), [hit.doc for hit in hits]
    add_matched_queries(rendered, plan.named, searcher, docs)
    if plan.options.explain:
        for shown, explanation in zip(rendered, explain_docs(searcher, query, docs), strict=True):
            shown["_explanation"] = explanation.to_json()
    return rendered


def _objects(join: Nested, query: Operator, searcher: Searcher, docs: I64) -> Iterator[Found]:
    for leaf, rows, places in searcher.by_leaf(docs):
        segment = leaf.segment
        at_level = rows[bitsets.contains(level_bits(segment, join.level), rows)]
        objects = children_of(segment, at_level, join.level, join.path)[0]
        scored = searcher.scored(query, leaf, bitsets.from_docs(objects, segment.row_count))
        yield from _by_key(places, rows, leaf, scored, parents_of(segment, scored.rows, join.level))


def _kin(join: Join, query: Operator, searcher: Searcher, docs: I64) -> Iterator[Found]:
    target, wanted = searcher.plan(join.target, scores=False), np.full(len(docs), -1)
    for leaf, rows, places in searcher.by_leaf(docs):
        joined = bitsets.contains(searcher.matching(target, leaf), rows)
        wanted[places[joined]] = join_keys(searcher, join.key, leaf, rows[joined])
    places = np.flatnonzero(wanted >= 0)
    for leaf in searcher.leaves:
        rows, scores = searcher.scored(query, leaf)
        keys = join_keys(searcher, join.key, leaf, rows)
        related = np.flatnonzero(np.isin(keys, wanted))
        order = related[np.argsort(keys[related], kind="stable")]
        yield from _by_key(places, wanted[places], leaf, Scored(rows[order], scores[order]), keys[order])


def _by_key(places: Array, wanted: Array, leaf: Leaf, scored: Scored, keys: Array) -> Iterator[Found]:
    """For each place, the matches whose key, among the ascending `keys`, is the one that it wants."""
    firsts, ends = keys.searchsorted(wanted), keys.searchsorted(wanted, "right")
    for place, first, end in zip(places.tolist(), firsts.tolist(), ends.tolist(), strict=True):
        if first < end:
            yield place, leaf, Scored(scored.rows[first:end], scored.scores[first:end])
