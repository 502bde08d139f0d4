"""What a list of hits shows: the options that a request, inner hits and top hits share."""

from __future__ import annotations

from typing import Annotated, Any

from pydantic import Field, model_validator

from esplan.grammar.base import Count, Flag, Model, OneOrMany, Positive
from esplan.grammar.highlight import Highlight
from esplan.grammar.scripts import Script
from esplan.grammar.sort import Sort

_SINGULAR = {"include": "includes", "exclude": "excludes"}


class SourceFilter(Model):
    """`_source` in any of its forms: a flag, a pattern, a list of them or an object."""

    enabled: Flag = True
    includes: OneOrMany[str] = ()
    excludes: OneOrMany[str] = ()
    exclude_vectors: Flag | None = None
    exclude_inference_fields: Flag | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_any_form(cls, value: Any) -> Any:
        if isinstance(value, bool):
            return {"enabled": value}
        if isinstance(value, dict):
            return {_SINGULAR.get(key, key): held for key, held in value.items()}
        return {"includes": value} if isinstance(value, str | list | tuple) else value


class FieldAndFormat(Model):
    field: str
    format: str | None = None
    include_unmapped: Flag = False

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"field": value} if isinstance(value, str) else value


class ScriptField(Model):
    script: Script
    ignore_failure: Flag = False


class HitOptions(Model):
    from_: Annotated[Count, Field(alias="from")] = 0
    size: Count = 3
    sort: Sort = ()
    track_scores: Flag = False
    explain: Flag = False
    version: Flag = False
    seq_no_primary_term: Flag = False
    source: Annotated[SourceFilter | None, Field(alias="_source")] = None
    stored_fields: OneOrMany[str] | None = None
    docvalue_fields: OneOrMany[FieldAndFormat] = ()
    fields: OneOrMany[FieldAndFormat] = ()
    script_fields: dict[str, ScriptField] | None = None
    highlight: Highlight | None = None


class InnerHits(HitOptions):
    name: str | None = None
    ignore_unmapped: Flag = False
    collapse: InnerCollapse | None = None


class InnerCollapse(Model):
    field: str


class Collapse(InnerCollapse):
    inner_hits: OneOrMany[InnerHits] = ()
    max_concurrent_group_searches: Positive | None = None
