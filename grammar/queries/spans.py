"""Queries for runs of positions."""

from typing import Annotated, Self, TypeAlias

from pydantic import AfterValidator, Field, model_validator

from esplan.grammar.base import Count, Flag, Integer, Scalar
from esplan.grammar.faults import malformed
from esplan.grammar.queries.base import AnyQuery, FieldQuery, QueryModel
from esplan.runtime.json import Json

_MULTI_TERM = ("prefix", "wildcard", "regexp", "fuzzy", "range")


def _span_clause(query: QueryModel) -> QueryModel:
    if not query.kind.startswith("span_"):
        raise malformed(f"[{query.kind}] must be of type span query", query.kind)
    if query.boost != 1.0:
        reason = f"[{query.kind}] as a nested span clause can't have non-default boost value [{query.boost}]"
        raise malformed(reason, query.kind)
    return query


def _multi_term(query: QueryModel) -> QueryModel:
    if query.kind not in _MULTI_TERM:
        raise malformed("[span_multi] [match] must be of type multi term query", query.kind)
    return query


SpanClause: TypeAlias = Annotated[AnyQuery, AfterValidator(_span_clause)]
SpanClauses: TypeAlias = Annotated[tuple[SpanClause, ...], Field(min_length=1)]


class SpanTermQuery(FieldQuery):
    kind = "span_term"
    short_form = "value"

    value: Scalar

    @classmethod
    def respell(cls, options: Json) -> Json:
        return cls.renamed(options, "term", "value")


class SpanGapQuery(FieldQuery):
    """Only a clause of an ordered `span_near`."""

    kind = "span_gap"
    short_form = "width"

    width: Count


class SpanNearQuery(QueryModel):
    kind = "span_near"

    clauses: SpanClauses
    slop: Integer = 0
    in_order: Flag = True


class SpanOrQuery(QueryModel):
    kind = "span_or"

    clauses: SpanClauses


class SpanNotQuery(QueryModel):
    kind = "span_not"

    include: SpanClause
    exclude: SpanClause
    pre: Integer | None = None
    post: Integer | None = None
    dist: Integer | None = None

    @model_validator(mode="after")
    def _one_kind_of_distance(self) -> Self:
        if self.dist is not None and (self.pre, self.post) != (None, None):
            raise malformed("span_not can either use [dist] or [pre] & [post] (or none)", "dist")
        return self


class SpanFirstQuery(QueryModel):
    kind = "span_first"

    match: SpanClause
    end: Count


class SpanContainingQuery(QueryModel):
    kind = "span_containing"

    big: SpanClause
    little: SpanClause


class SpanWithinQuery(QueryModel):
    kind = "span_within"

    big: SpanClause
    little: SpanClause


class SpanMultiQuery(QueryModel):
    kind = "span_multi"

    match: Annotated[AnyQuery, AfterValidator(_multi_term)]


class SpanFieldMaskingQuery(QueryModel):
    kind = "span_field_masking"

    query: SpanClause
    field: str
