"""Queries that combine other queries."""

import base64
from typing import Annotated, Any, Self, TypeAlias

import orjson
from pydantic import BeforeValidator, Field, WithJsonSchema, model_validator

from esplan.grammar.base import UNKNOWN_FIELD, Flag, Model, Number, OneOrMany
from esplan.grammar.faults import malformed
from esplan.grammar.queries.base import AnyQuery, QueryModel
from esplan.grammar.queries.options import MinimumShouldMatch, TieBreaker
from esplan.runtime.errors import EsplanError

MAX_PINNED = 100


def _as_clauses(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else () if value is None else (value,)


Clauses: TypeAlias = Annotated[tuple[AnyQuery, ...], BeforeValidator(_as_clauses)]


class BoolQuery(QueryModel):
    kind = "bool"
    unknown_key = UNKNOWN_FIELD

    must: Clauses = ()
    filter: Clauses = ()
    should: Clauses = ()
    must_not: Clauses = ()
    minimum_should_match: MinimumShouldMatch | None = None
    adjust_pure_negative: Flag = True


class ConstantScoreQuery(QueryModel):
    kind = "constant_score"

    filter: AnyQuery


class DisMaxQuery(QueryModel):
    kind = "dis_max"

    queries: OneOrMany[AnyQuery]
    tie_breaker: TieBreaker = 0.0


class BoostingQuery(QueryModel):
    kind = "boosting"

    positive: AnyQuery
    negative: AnyQuery
    negative_boost: Annotated[Number, Field(ge=0)]


def _decode(text: Any) -> Any:
    try:
        return orjson.loads(base64.b64decode(text))
    except (TypeError, ValueError) as error:
        raise malformed(f"[wrapper] query must be JSON in base64: {error}") from None


class WrapperQuery(QueryModel):
    kind = "wrapper"

    query: Annotated[AnyQuery, BeforeValidator(_decode), WithJsonSchema({"type": "string"})]


class PinnedDocument(Model):
    id: Annotated[str, Field(alias="_id")]
    index: Annotated[str | None, Field(alias="_index")] = None


class PinnedDocuments(Model):
    ids: OneOrMany[str] | None = None
    docs: OneOrMany[PinnedDocument] | None = None

    @model_validator(mode="after")
    def _one_list(self) -> Self:
        if self.ids is None and self.docs is None:
            raise EsplanError("[pinned] ids and docs cannot both be null")
        if self.ids is not None and self.docs is not None:
            raise EsplanError("[pinned] ids and docs cannot both be used")
        count, what = len(self.ids or self.docs or ()), "ids" if self.ids else "docs"
        if count > MAX_PINNED:
            raise EsplanError(f"[pinned] Max of {MAX_PINNED} {what} exceeded: {count} provided.", at=(what,))
        return self


class PinnedQuery(QueryModel, PinnedDocuments):
    kind = "pinned"

    organic: AnyQuery
