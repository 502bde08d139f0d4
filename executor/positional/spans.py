"""The stretches of a span query. Their `gaps` are what Lucene calls a span's width."""

from functools import singledispatch

import numpy as np

from esplan.executor.positional.stretches import (
    POSITION_MASK,
    ROW_SHIFT,
    Places,
    Stretches,
    merge,
    points,
)
from esplan.planner.queries.spans import (
    Span,
    SpanContaining,
    SpanFirst,
    SpanGap,
    SpanMask,
    SpanMulti,
    SpanNear,
    SpanNot,
    SpanOr,
    SpanTerm,
    SpanWithin,
)
from esplan.planner.tree import Term


@singledispatch
def find_spans(span: Span, places: Places) -> Stretches:
    raise TypeError(span)


@find_spans.register
def _(span: SpanTerm, places: Places) -> Stretches:
    return points(places(Term(span.field, span.text)))


@find_spans.register
def _(span: SpanMulti, places: Places) -> Stretches:
    return points(places(span.terms))


@find_spans.register
def _(span: SpanMask, places: Places) -> Stretches:
    return find_spans(span.inner, places)


@find_spans.register
def _(span: SpanOr, places: Places) -> Stretches:
    return merge([find_spans(clause, places) for clause in span.clauses])


@find_spans.register
def _(span: SpanFirst, places: Places) -> Stretches:
    inner = find_spans(span.inner, places)
    return inner.take(inner.ends & POSITION_MASK < span.end)


@find_spans.register
def _(span: SpanNot, places: Places) -> Stretches:
    include, exclude = find_spans(span.include, places), find_spans(span.exclude, places)
    return include.take(~exclude.reach(include.ends + span.post, include.starts - span.pre))


@find_spans.register
def _(span: SpanContaining, places: Places) -> Stretches:
    big, little = find_spans(span.big, places), find_spans(span.little, places)
    return big.take(little.first_from(big.starts).ends <= big.ends)


@find_spans.register
def _(span: SpanWithin, places: Places) -> Stretches:
    big, little = find_spans(span.big, places), find_spans(span.little, places)
    return little.take(big.reach(little.starts, np.maximum.accumulate(little.ends)))


@find_spans.register
def _(span: SpanNear, places: Places) -> Stretches:
    if span.in_order:
        found = _in_order(span.clauses, places)
        return found.take(found.gaps <= span.slop)
    return _in_any_order([find_spans(clause, places) for clause in span.clauses], span.slop)


def _in_order(clauses: tuple[Span, ...], places: Places) -> Stretches:
    """From each stretch of the first clause, the soonest of each next clause. A clause never steps back."""
    first, *others = clauses
    if isinstance(first, SpanGap):
        found = _in_order(tuple(others), places)
        found = found.take(found.starts & POSITION_MASK >= first.width)
        return found._replace(starts=found.starts - first.width)
    found = find_spans(first, places)
    found = found._replace(gaps=np.zeros_like(found.gaps))
    for clause in others:
        if isinstance(clause, SpanGap):
            found = found._replace(ends=np.maximum.accumulate(found.ends) + clause.width)
        else:
            following = find_spans(clause, places).first_from(np.maximum.accumulate(found.ends) + 1)
            found = Stretches(found.starts, following.ends, found.gaps + following.starts - found.ends - 1)
        found = found.within_rows()
    return found


def _in_any_order(clauses: list[Stretches], slop: int) -> Stretches:
    """Lucene holds one stretch of each clause, tries that window, and replaces the earliest stretch."""
    owners = np.repeat(np.arange(len(clauses)), [len(clause.starts) for clause in clauses])
    starts, ends, _ = map(np.concatenate, zip(*clauses, strict=True))
    order = np.lexsort((ends, starts))
    starts, owners = starts[order], owners[order]
    last, filled = starts, np.zeros_like(starts)
    for index, clause in enumerate(clauses):
        own = owners == index
        held = clause.padded().take(np.cumsum(own) - own)
        last, filled = np.maximum(last, held.ends), filled + held.lengths
    whole = last >> ROW_SHIFT == starts >> ROW_SHIFT
    starts, last, filled = starts[whole], np.maximum.accumulate(last[whole]), filled[whole]
    found = Stretches(starts, last, last + 1 - starts)
    return found.take(found.gaps - filled <= slop)
