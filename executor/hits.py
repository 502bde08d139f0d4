"""Hits as the response shows them: the fetched parts, with the score, the sort values and the reasons."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from esplan.executor.explain import Explainer
from esplan.executor.explanation import Explanation
from esplan.executor.fetch import fetch_hits
from esplan.executor.searcher import Searcher
from esplan.executor.sorting import Hit
from esplan.executor.top_hits import scores_of_docs
from esplan.planner.fetch import FetchPlan
from esplan.planner.physical import Operator
from esplan.planner.sort import Sort
from esplan.planner.tree import Query
from esplan.runtime.json import Json


def render_hits(fetch: FetchPlan, sort: Sort, searcher: Searcher, hits: Sequence[Hit]) -> list[Json]:
    rendered = fetch_hits(fetch, searcher, [hit.doc for hit in hits])
    for shown, hit in zip(rendered, hits, strict=True):
        shown["_score"] = hit.score
        if sort:
            shown["sort"] = [key.render(value) for key, value in zip(sort, hit.values, strict=True)]
    return rendered


def add_matched_queries(
    rendered: Sequence[Json],
    named: Mapping[str, Query],
    searcher: Searcher,
    docs: Sequence[int],
    with_scores: bool = False,
) -> None:
    scores = {
        name: scores_of_docs(searcher, searcher.plan(query, scores=with_scores), docs)
        for name, query in named.items()
    }
    for shown, doc in zip(rendered, docs, strict=True):
        if matched := {name: by_doc[doc] for name, by_doc in scores.items() if doc in by_doc}:
            shown["matched_queries"] = matched if with_scores else list(matched)


def explain_docs(
    searcher: Searcher, plan: Operator, docs: Sequence[int], scores: Mapping[int, np.float32] | None = None
) -> list[Explanation]:
    """`scores` are those that `plan` gave all of `docs`, if they are known."""
    found: dict[int, Explanation] = {}
    for leaf, unsorted, _ in searcher.few_by_leaf(docs):
        rows, base = sorted(set(unsorted)), leaf.base
        explainer = Explainer(searcher, leaf, np.array(rows, np.int32))
        if scores:
            explainer.recall(plan, {row: scores[base + row] for row in rows})
        found |= {base + row: explainer.explain(plan, row) for row in rows}
    return [found[doc] for doc in docs]
