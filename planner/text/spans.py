"""An exact phrase whose text analyses to a graph, as spans."""

from itertools import pairwise

from esplan.planner.context import Context
from esplan.planner.queries.patterns import Prefix
from esplan.planner.queries.spans import Span, SpanGap, SpanMulti, SpanNear, SpanOr, SpanTerm
from esplan.planner.text.graph import Graph, Line


def graph_as_spans(field: str, graph: Graph, ctx: Context, expansions: int | None) -> Span:
    """With `expansions`, the last term of each path is a prefix that stands for so many terms."""
    sections = list(graph.sections())
    clauses = []
    for section in sections:
        choices = []
        for path in section.paths():
            ctx.count_clauses(1)
            choices.append(_path_as_span(field, path, expansions if section is sections[-1] else None))
        clauses.append(choices[0] if len(choices) == 1 else SpanOr(field, tuple(choices)))
    return _in_a_row(field, clauses)


def _path_as_span(field: str, path: Line, expansions: int | None) -> Span:
    spans: list[Span] = [SpanTerm(field, text) for (text,) in path.slots]
    if expansions is not None:
        spans[-1] = SpanMulti(
            field, Prefix(field, path.slots[-1][0], rewrite=f"top_terms_{max(expansions, 1)}")
        )
    clauses = spans[:1]
    for span, (before, position) in zip(spans[1:], pairwise(path.positions), strict=True):
        if position - before > 1:
            clauses.append(SpanGap(field, position - before - 1))
        clauses.append(span)
    return _in_a_row(field, clauses)


def _in_a_row(field: str, clauses: list[Span]) -> Span:
    return clauses[0] if len(clauses) == 1 else SpanNear(field, tuple(clauses), 0, True)
