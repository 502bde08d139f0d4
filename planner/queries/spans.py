"""The span queries: runs of positions, built up from terms."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from esplan.grammar.queries import QueryModel
from esplan.grammar.queries import spans as models
from esplan.planner.compiler import compile_query, compiles
from esplan.planner.context import Context
from esplan.planner.queries.patterns import MultiTerm
from esplan.planner.tree import Boost, ConstantScore, MatchNone, Query, Range, Term, boosted
from esplan.runtime.errors import EsplanError
from esplan.schema.fields import FieldType


@dataclass(frozen=True, slots=True)
class Span(Query):
    """`field` gives the norms and the statistics. Parts are no children: the rewriter leaves them alone."""

    field: str

    def parts(self) -> tuple[Span, ...]:
        """The spans whose terms count towards the score."""
        return ()

    def leaves(self) -> Iterator[Span]:
        if not self.parts():
            yield self
        for part in self.parts():
            yield from part.leaves()


@dataclass(frozen=True, slots=True)
class SpanTerm(Span):
    text: str

    def __str__(self) -> str:
        return f"{self.field}:{self.text}"


@dataclass(frozen=True, slots=True)
class SpanMulti(Span):
    terms: MultiTerm | Range

    def __str__(self) -> str:
        return f"SpanMultiTermQueryWrapper({self.terms})"


@dataclass(frozen=True, slots=True)
class SpanGap(Span):
    width: int

    def __str__(self) -> str:
        return f"SpanGap({self.field}:{self.width})"


@dataclass(frozen=True, slots=True)
class SpanOr(Span):
    clauses: tuple[Span, ...]

    def parts(self) -> tuple[Span, ...]:
        return self.clauses

    def __str__(self) -> str:
        return f"spanOr([{', '.join(map(str, self.clauses))}])"


@dataclass(frozen=True, slots=True)
class SpanNear(Span):
    clauses: tuple[Span, ...]
    slop: int
    in_order: bool

    def parts(self) -> tuple[Span, ...]:
        return self.clauses

    def __str__(self) -> str:
        return f"spanNear([{', '.join(map(str, self.clauses))}], {self.slop}, {str(self.in_order).lower()})"


@dataclass(frozen=True, slots=True)
class SpanNot(Span):
    include: Span
    exclude: Span
    pre: int
    post: int

    def parts(self) -> tuple[Span, ...]:
        return (self.include,)

    def __str__(self) -> str:
        return f"spanNot({self.include}, {self.exclude}, {self.pre}, {self.post})"


@dataclass(frozen=True, slots=True)
class SpanFirst(Span):
    inner: Span
    end: int

    def parts(self) -> tuple[Span, ...]:
        return (self.inner,)

    def __str__(self) -> str:
        return f"spanFirst({self.inner}, {self.end})"


@dataclass(frozen=True, slots=True)
class SpanContaining(Span):
    big: Span
    little: Span

    def parts(self) -> tuple[Span, ...]:
        return (self.big, self.little)

    def __str__(self) -> str:
        return f"{type(self).__name__}({self.big}, {self.little})"


@dataclass(frozen=True, slots=True)
class SpanWithin(SpanContaining):
    """The little spans, where SpanContaining keeps the big ones."""


@dataclass(frozen=True, slots=True)
class SpanMask(Span):
    inner: Span

    def parts(self) -> tuple[Span, ...]:
        return (self.inner,)

    def __str__(self) -> str:
        return f"mask({self.inner}) as {self.field}"


def _field_name(name: str, ctx: Context) -> str:
    field = ctx.mapping.field(name)
    return field.name if field else name


def _require_positions(field: FieldType) -> None:
    field.require_searchable()
    if not field.has_positions:
        reason = f"Span term query requires position data, but field {field.name} was indexed without"
        raise EsplanError(f"{reason} position data", code="no-positions")


def _clause(model: QueryModel, ctx: Context) -> Span:
    span = compile_query(model, ctx)
    if isinstance(span, Boost):
        raise EsplanError(f"[{model.kind}] as a nested span clause can't have non-default boost value")
    # Under an observer a faulty clause matches nothing, and has no field.
    return span if isinstance(span, Span) else SpanOr("", ())


def _shared_field(kind: str, *clauses: Span) -> str:
    fields = {clause.field for clause in clauses} - {""}
    if len(fields) > 1:
        help = "wrap the odd one in `span_field_masking`"
        raise EsplanError(f"[{kind}] clauses must have same field", code="mixed-fields", help=help)
    return fields.pop() if fields else ""


@compiles(models.SpanTermQuery)
def _term(model: models.SpanTermQuery, ctx: Context) -> Query:
    if (field := ctx.mapping.field(model.field)) is None:
        return SpanOr(model.field, ())
    _require_positions(field)
    return SpanTerm(field.name, field.term(model.value))


@compiles(models.SpanMultiQuery)
def _multi(model: models.SpanMultiQuery, ctx: Context) -> Query:
    terms, boost = compile_query(model.match, ctx), 1.0
    while isinstance(terms, Boost | ConstantScore):
        boost *= terms.boost if isinstance(terms, Boost) else 1.0
        terms = terms.query
    name = getattr(model.match, "field", "")
    if (field := ctx.mapping.field(name)) is None or isinstance(terms, MatchNone):
        return SpanOr(_field_name(name, ctx), ())
    _require_positions(field)
    if isinstance(terms, Term):  # a prefix that a sub-field holds as a term
        return boosted(SpanMask(field.name, SpanTerm(terms.field, terms.text)), boost)
    if not isinstance(terms, MultiTerm | Range):
        raise EsplanError(f"unsupported inner query, should be MultiTermQuery but was [{terms}]")
    return boosted(SpanMulti(field.name, terms), boost)


@compiles(models.SpanGapQuery)
def _gap(model: models.SpanGapQuery, ctx: Context) -> Query:
    raise EsplanError("[span_gap] may only be a clause of [span_near]")


@compiles(models.SpanNearQuery)
def _near(model: models.SpanNearQuery, ctx: Context) -> Query:
    clauses = [
        SpanGap(_field_name(clause.field, ctx), clause.width)
        if isinstance(clause, models.SpanGapQuery)
        else _clause(clause, ctx)
        for clause in model.clauses
    ]
    gaps = [isinstance(clause, SpanGap) for clause in clauses]
    if any(gaps) and not model.in_order:
        raise EsplanError("Gaps can only be added to ordered near queries")
    if all(gaps):
        raise EsplanError("[span_near] needs a clause that is not a [span_gap]")
    if len(clauses) == 1:
        return clauses[0]
    return SpanNear(_shared_field(model.kind, *clauses), tuple(clauses), model.slop, model.in_order)


@compiles(models.SpanOrQuery)
def _or(model: models.SpanOrQuery, ctx: Context) -> Query:
    clauses = tuple(_clause(clause, ctx) for clause in model.clauses)
    return SpanOr(_shared_field(model.kind, *clauses), clauses)


@compiles(models.SpanNotQuery)
def _not(model: models.SpanNotQuery, ctx: Context) -> Query:
    include, exclude = _clause(model.include, ctx), _clause(model.exclude, ctx)
    pre, post = (max(0, model.dist or distance or 0) for distance in (model.pre, model.post))
    return SpanNot(_shared_field(model.kind, include, exclude), include, exclude, pre, post)


@compiles(models.SpanFirstQuery)
def _first(model: models.SpanFirstQuery, ctx: Context) -> Query:
    inner = _clause(model.match, ctx)
    return SpanFirst(inner.field, inner, model.end)


@compiles(models.SpanContainingQuery)
def _containing(model: models.SpanContainingQuery, ctx: Context) -> Query:
    big, little = _clause(model.big, ctx), _clause(model.little, ctx)
    return SpanContaining(_shared_field(model.kind, big, little), big, little)


@compiles(models.SpanWithinQuery)
def _within(model: models.SpanWithinQuery, ctx: Context) -> Query:
    big, little = _clause(model.big, ctx), _clause(model.little, ctx)
    return SpanWithin(_shared_field(model.kind, big, little), big, little)


@compiles(models.SpanFieldMaskingQuery)
def _mask(model: models.SpanFieldMaskingQuery, ctx: Context) -> Query:
    return SpanMask(_field_name(model.field, ctx), _clause(model.query, ctx))
