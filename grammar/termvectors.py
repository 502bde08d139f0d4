"""The bodies of `_termvectors` and `_mtermvectors`."""

from typing import Annotated, Any, Literal

from pydantic import Field

from esplan.grammar.base import INT_MAX, Count, Flag, Model, OneOrMany


class TermFilter(Model):
    max_num_terms: Count = 25
    min_term_freq: Count = 0
    max_term_freq: Count = INT_MAX
    min_doc_freq: Count = 0
    max_doc_freq: Count = INT_MAX
    min_word_length: Count = 0
    max_word_length: Count = 0  # 0 sets no limit.


class TermVectors(Model):
    index: Annotated[str | None, Field(alias="_index")] = None
    id: Annotated[str | None, Field(alias="_id")] = None
    doc: dict[str, Any] | None = None
    fields: OneOrMany[str] | None = None
    per_field_analyzer: dict[str, str] | None = None
    filter: TermFilter | None = None
    offsets: Flag = True
    positions: Flag = True
    payloads: Flag = True  # No filter here makes any.
    term_statistics: Flag = False
    field_statistics: Flag = True
    routing: str | None = None
    realtime: Flag = True
    preference: str | None = None  # A shard has one copy.
    version: int | None = None
    version_type: Literal["internal", "external", "external_gte"] = "internal"


class MultiTermVectors(Model):
    docs: tuple[dict[str, Any], ...] = ()
    ids: OneOrMany[str] = ()
    parameters: dict[str, Any] | None = None
