"""Queries that take documents as their input."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from esplan.grammar.base import INT_MAX, Count, Flag, Model, Number, OneOrMany, Positive
from esplan.grammar.faults import malformed
from esplan.grammar.queries.base import QueryModel
from esplan.grammar.queries.options import MinimumShouldMatch
from esplan.runtime.errors import EsplanError


class LikeDocument(Model):
    """A stored document, or one given in place."""

    index: Annotated[str | None, Field(alias="_index")] = None
    id: Annotated[str | None, Field(alias="_id")] = None
    doc: dict[str, Any] | None = None
    fields: tuple[str, ...] | None = None
    routing: str | None = None

    unsupported_keys = frozenset({"per_field_analyzer", "version", "version_type"})

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.id is None) == (self.doc is None):
            raise malformed("failed to parse More Like This item. either [id] or [doc] must be specified")
        return self


class MoreLikeThisQuery(QueryModel):
    kind = "more_like_this"

    like: OneOrMany[str | LikeDocument]
    unlike: OneOrMany[str | LikeDocument] = ()
    fields: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    max_query_terms: Positive = 25
    min_term_freq: Count = 2
    min_doc_freq: Count = 5
    max_doc_freq: Count = INT_MAX
    min_word_length: Count = 0
    max_word_length: Count = 0
    stop_words: tuple[str, ...] = ()
    analyzer: str | None = None
    minimum_should_match: MinimumShouldMatch = "30%"
    boost_terms: Number = 0.0
    include: Flag = False
    fail_on_unsupported_field: Flag = True


class PercolateQuery(QueryModel):
    kind = "percolate"

    field: str
    document: dict[str, Any] | None = None
    documents: tuple[dict[str, Any], ...] | None = None
    slot_name: Annotated[str | None, Field(alias="name")] = None
    index: str | None = None
    id: str | None = None
    routing: str | None = None
    preference: str | None = None

    unsupported_keys = frozenset({"version"})

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if [self.document, self.documents, self.id].count(None) != 2:
            raise EsplanError("[percolate] requires exactly one of [document], [documents] and [id]")
        if self.id is not None and self.index is None:
            raise EsplanError("[index] is a required argument")
        return self
