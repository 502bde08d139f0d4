"""The `highlight` section of a request."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from esplan.grammar.base import AnyCase, Count, Flag, Integer, Model
from esplan.grammar.faults import malformed
from esplan.grammar.queries import AnyQuery
from esplan.runtime.errors import Unsupported


class HighlightOptions(Model):
    """Set for all fields or for one. None leaves the choice to the level above."""

    type: str | None = None
    pre_tags: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    post_tags: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    tags_schema: Literal["default", "styled"] | None = None
    encoder: Literal["default", "html"] | None = None
    order: Annotated[str | None, AnyCase] = None
    fragment_size: Integer | None = None
    number_of_fragments: Count | None = None
    no_match_size: Integer | None = None
    fragmenter: Literal["simple", "span"] | None = None
    boundary_scanner: Annotated[Literal["chars", "word", "sentence"] | None, AnyCase] = None
    boundary_max_scan: Count | None = None
    boundary_chars: str | None = None
    boundary_scanner_locale: str | None = None
    require_field_match: Flag | None = None
    highlight_query: AnyQuery | None = None
    max_analyzed_offset: Integer | None = None
    phrase_limit: Count | None = None
    force_source: Flag | None = None  # Elasticsearch ignores this one and the next too.
    highlight_filter: Flag | None = None
    options: dict[str, Any] | None = None  # For highlighters of plugins.

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.pre_tags and not self.post_tags:
            raise malformed("pre_tags are set but post_tags are not set", "pre_tags")
        if (offset := self.max_analyzed_offset) is not None and offset < 1 and offset != -1:
            raise malformed("[max_analyzed_offset] must be a positive integer, or -1", "max_analyzed_offset")
        if (self.boundary_scanner_locale or "").lower().replace("_", "-").partition("-")[0] == "th":
            raise Unsupported("a Thai [boundary_scanner_locale]", at=("boundary_scanner_locale",))
        return self


class HighlightField(HighlightOptions):
    matched_fields: tuple[str, ...] = ()
    fragment_offset: Integer = -1


def _merge_list(fields: Any) -> Any:
    """`fields` may be a list of objects, to fix their order."""
    if not isinstance(fields, list):
        return fields
    if not all(isinstance(entry, dict) and len(entry) == 1 for entry in fields):
        raise malformed(
            "[fields] can be a single object with any number of fields "
            "or an array where each entry is an object with a single field"
        )
    return {name: options for entry in fields for name, options in entry.items()}


class Highlight(HighlightOptions):
    fields: Annotated[dict[str, HighlightField], BeforeValidator(_merge_list)] = Field(default_factory=dict)
