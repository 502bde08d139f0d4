"""Running and explaining span and intervals queries."""

from dataclasses import fields, replace
from typing import Any

import numpy as np

from esplan.executor import bm25
from esplan.executor.computed import Run, Scored, compute, expand, explain_computed
from esplan.executor.dictionary.expansion import expansions, top_size
from esplan.executor.explanation import Explanation, match, no_match
from esplan.executor.positional.intervals import find_intervals
from esplan.executor.positional.places import places_in
from esplan.executor.positional.spans import find_spans
from esplan.executor.positional.stretches import Places, frequencies
from esplan.executor.searcher import Searcher
from esplan.planner.queries import positional  # noqa: F401  Registers the plans that run here.
from esplan.planner.queries.intervals import Intervals
from esplan.planner.queries.spans import Span, SpanMulti, SpanOr, SpanTerm
from esplan.runtime import bitsets
from esplan.runtime.arrays import F32, I32, Array
from esplan.schema.numbers import java_float

PIVOT = np.float32(1)  # The frequency of intervals that earns half the boost.


def _places(run: Run, row: int | None = None) -> Places:
    segment = run.leaf.segment
    if row is not None:
        return places_in(segment, bitsets.from_docs(np.array([row]), segment.row_count))
    return places_in(segment, run.searcher.matching(run.operator.children[0], run.leaf, run.within))


@expand.register
def _expand_span(span: Span, searcher: Searcher) -> Span:
    if isinstance(span, SpanMulti):
        found = expansions(span.terms, searcher.leaves, top_size(span.terms))
        return SpanOr(span.field, tuple(SpanTerm(span.field, term.text) for term in found))
    return replace(
        span, **{part.name: _expanded(getattr(span, part.name), searcher) for part in fields(span)}
    )


def _expanded(held: Any, searcher: Searcher) -> Any:
    if isinstance(held, tuple):
        return tuple(_expanded(each, searcher) for each in held)
    return _expand_span(held, searcher) if isinstance(held, Span) else held


def _span_frequencies(span: Span, places: Places) -> tuple[I32, F32]:
    found = find_spans(span, places)
    return frequencies(found, found.gaps)


def _norms(span: Span, run: Run, rows: Array) -> Array:
    postings = run.leaf.segment.postings.get(span.field)
    # Under a mask, a row may match without having the field.
    return np.maximum(bm25.norms_of(postings, rows), 1) if postings else np.ones(len(rows), np.uint8)


@compute.register
def _run_span(span: Span, run: Run) -> Scored:
    rows, freqs = _span_frequencies(span, _places(run))
    if run.operator.weight is None:
        return Scored(rows, np.zeros(len(rows), np.float32))
    return Scored(rows, bm25.score_rows(run.operator.weight, freqs, _norms(span, run, rows)))


@explain_computed.register
def _explain_span(span: Span, run: Run, row: int, score: np.float32 | None) -> Explanation:
    if score is None:
        return no_match("no matching term")
    if run.operator.weight is None:
        return match(0.0, f"match {span} in {row} without score")
    rows, (freq,) = _span_frequencies(span, _places(run, row))
    frequency = match(freq, f"phraseFreq={java_float(freq)}")
    parts = bm25.explain_score(run.operator.weight, score, frequency, int(_norms(span, run, rows)[0]))
    return bm25.explain_weight(span, row, parts)


def _interval_frequencies(query: Intervals, places: Places) -> tuple[I32, F32]:
    found = find_intervals(query.source, places)
    return frequencies(found, np.maximum(found.lengths - query.source.min_extent, 0))


@compute.register
def _run_intervals(query: Intervals, run: Run) -> Scored:
    rows, freqs = _interval_frequencies(query, _places(run))
    return Scored(rows, np.float32(run.operator.boost) * (1 - PIVOT / (PIVOT + freqs)))


@explain_computed.register
def _explain_intervals(query: Intervals, run: Run, row: int, score: np.float32 | None) -> Explanation:
    if score is None:
        return no_match("no matching intervals")
    _, (freq,) = _interval_frequencies(query, _places(run, row))
    return match(
        score,
        "Saturation function on interval frequency, computed as w * S / (S + k) from:",
        match(run.operator.boost, "w, weight of this function"),
        match(PIVOT, "k, pivot feature value that would give a score contribution equal to w/2"),
        match(freq, f"S, the sloppy frequency of the interval query {query}"),
    )
