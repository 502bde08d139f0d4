"""Running stored queries on a small index of the given documents."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from esplan.executor.computed import NO_MATCHES, Run, Scored, compute, explain_computed
from esplan.executor.explanation import Explanation, match, no_match
from esplan.executor.loose_documents import searcher_over
from esplan.executor.searcher import Searcher
from esplan.planner.context import Context
from esplan.planner.physical import Operator
from esplan.planner.queries.percolate import Percolate, compile_stored, needed_terms
from esplan.planner.tree import MatchNone, Query, Term
from esplan.runtime import bitsets
from esplan.runtime.arrays import I64
from esplan.runtime.json import Json
from esplan.runtime.patience import may_block
from esplan.storage.segment import Segment

SLOT_FIELD = "_percolator_document_slot"


class _Stored(NamedTuple):
    query: Query
    needed: frozenset[Term] | None


class _Candidates:
    """The documents of one percolate query, indexed."""

    def __init__(self, query: Percolate, outer: Searcher) -> None:
        may_block()
        self.searcher = searcher_over(query.documents, outer.mapping, outer.index, outer.now)
        takes_new_fields = outer.mapping.settings["percolator.map_unmapped_fields_as_text"]
        self.field, self.mapping = query.field, self.searcher.mapping if takes_new_fields else outer.mapping
        (self.leaf,) = self.searcher.leaves
        segment = self.leaf.segment
        self.terms = {
            Term(name, term.decode()) for name, held in segment.postings.items() for term in held.terms
        }

    def plan(self, segment: Segment, row: int) -> Operator | None:
        """The plan of the query stored in a row, or None if the documents lack the terms that it needs."""
        query, needed = self._stored(segment, row)
        if needed is not None and needed.isdisjoint(self.terms):
            return None
        return self.searcher.plan(query, scores=True)

    def matches(self, segment: Segment, row: int) -> Scored:
        plan = self.plan(segment, row)
        return self.searcher.scored(plan, self.leaf) if plan else NO_MATCHES

    def _stored(self, segment: Segment, row: int) -> _Stored:
        key, mapping = (_Stored, self.field), self.mapping
        if key not in segment.derived or segment.derived[key][0] is not mapping:
            segment.derived[key] = mapping, {}
        compiled: dict[int, _Stored] = segment.derived[key][1]
        if row in compiled:
            return compiled[row]
        ctx = Context(mapping, self.searcher.now, self.searcher.index)
        query = compile_stored(segment.sources([row])[0], self.field, ctx) or MatchNone()
        stored = _Stored(query, needed_terms(query))
        return stored if ctx.uses_now else compiled.setdefault(row, stored)


def _candidates(query: Percolate, searcher: Searcher) -> _Candidates:
    if query not in searcher.memo:
        searcher.memo[query] = _Candidates(query, searcher)
    candidates: _Candidates = searcher.memo[query]
    return candidates


@compute.register
def _run(query: Percolate, run: Run) -> Scored:
    segment, candidates = run.leaf.segment, _candidates(query, run.searcher)
    if query.field not in segment.columns:
        return NO_MATCHES
    rows = bitsets.to_docs(segment.columns[query.field].present() & run.within)
    found = ((row, candidates.matches(segment, row).scores) for row in rows.tolist())
    best = {row: scores.max() for row, scores in found if len(scores)}
    return Scored(
        np.array(list(best), np.int32), np.array(list(best.values()), np.float32) * run.operator.boost
    )


@explain_computed.register
def _explain(query: Percolate, run: Run, row: int, score: np.float32 | None) -> Explanation:
    candidates = _candidates(query, run.searcher)
    if score is None or (plan := candidates.plan(run.leaf.segment, row)) is None:
        return no_match("PercolateQuery")
    rows, scores = candidates.matches(run.leaf.segment, row)
    best = candidates.searcher.explain(plan, candidates.leaf, int(rows[scores.argmax()]))
    return match(score, "PercolateQuery", best)


def add_slots(queries: Sequence[Percolate], searcher: Searcher, docs: I64, hits: list[Json]) -> None:
    """Show in each hit which of the documents its stored query matches."""
    for query in queries:
        name = SLOT_FIELD if len(queries) == 1 else f"{SLOT_FIELD}_{query.name}"
        candidates = _candidates(query, searcher)
        for doc, hit in zip(docs.tolist(), hits, strict=True):
            leaf, row = searcher.locate(doc)
            column = leaf.segment.columns.get(query.field)
            if column and column.values_of(row) and len(rows := candidates.matches(leaf.segment, row).rows):
                hit.setdefault("fields", {})[name] = list(candidates.leaf.segment.documents_of(rows))
