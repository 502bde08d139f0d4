"""Plans for spans and intervals: positions are read only in the rows that have the terms."""

from dataclasses import replace

from esplan.planner import physical
from esplan.planner.lower import Lowering, lower
from esplan.planner.queries import spans
from esplan.planner.queries.intervals import Intervals
from esplan.planner.queries.patterns import MultiTerm
from esplan.planner.text import interval_sources as sources
from esplan.planner.tree import Bool, MatchAll, MatchNone, Query, Term

WHY = "compares positions in the rows that have the terms"


@lower.register
def _span(query: spans.Span, lowering: Lowering) -> physical.Operator:
    span = lowering.statistics.expand(query)
    assert isinstance(span, spans.Span)
    candidates = lower(_rows_for_span(span), lowering.unscored())
    weight = None
    if lowering.scores and lowering.mapping.field(span.field):
        terms = sorted(
            {(leaf.field, leaf.text) for leaf in span.leaves() if isinstance(leaf, spans.SpanTerm)}
        )
        doc_freqs = [count for field, text in terms for count in lowering.doc_freqs(field, [text]) if count]
        weight = lowering.weigh(span.field, doc_freqs) if doc_freqs else None
    return physical.Computed(
        span, candidates.cost, (candidates,), lowering.boost, lowering.scores, weight, WHY
    )


@lower.register
def _intervals(query: Intervals, lowering: Lowering) -> physical.Operator:
    candidates = lower(_rows_for_source(query.source), lowering.unscored())
    return physical.Computed(query, candidates.cost, (candidates,), lowering.boost, lowering.scores, why=WHY)


def _rows_for_span(span: spans.Span) -> Query:
    match span:
        case spans.SpanTerm():
            return Term(span.field, span.text)
        case spans.SpanMulti():
            return span.terms
        case spans.SpanGap():
            return MatchAll()
        case spans.SpanOr():
            return _any_of(tuple(map(_rows_for_span, span.clauses)))
    return Bool(filter=tuple(map(_rows_for_span, span.parts())))


def _rows_for_source(source: sources.Source) -> Query:
    match source:
        case sources.Words(terms):
            return replace(terms, rewrite="constant_score") if isinstance(terms, MultiTerm) else terms
        case sources.AnyOf(options):
            return _any_of(tuple(dict.fromkeys(map(_rows_for_source, options))))
        case sources.AllOf(parts=parts):
            return Bool(filter=tuple(map(_rows_for_source, parts)))
        case sources.Wrapper(inner):
            return _rows_for_source(inner)
    raise TypeError(source)


def _any_of(options: tuple[Query, ...]) -> Query:
    return Bool(should=options) if options else MatchNone()
