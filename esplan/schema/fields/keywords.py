"""Strings that are kept whole."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from typing import Any

from esplan.grammar.mappings import ConstantKeywordOptions, FlattenedOptions, KeywordOptions
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.schema.analysis.characters import utf16_length
from esplan.schema.fields.base import (
    IGNORED,
    Bounds,
    Document,
    Environment,
    FieldType,
    field_type,
    setting_or,
    text_of,
)
from esplan.schema.fields.formats import TextFormat, ValueFormat
from esplan.schema.numbers import as_text
from esplan.schema.source import leaves_of

MAX_TERM_BYTES = 32_766  # Lucene's limit.


class StringField(FieldType):
    """Its values compare as UTF-8 bytes."""

    def term(self, value: Any) -> str:
        return as_text(value)

    def plain_bounds(self, low: Any, high: Any, include_low: bool, include_high: bool) -> Bounds | None:
        first, last = (None if end is None else self.term(end).encode() for end in (low, high))
        return Bounds(first, last, include_low, include_high)

    def value_format(self, format: str | None = None, zone: str | None = None) -> ValueFormat:
        self.refuse_formats(format, zone)
        return TextFormat()

    def parse(self, value: Any) -> Any:
        return value if type(value) is str else text_of(value)

    def choose_similarity(self, environment: Environment) -> None:
        name = self.options.similarity or "default"
        if name not in environment.settings.similarities:
            raise EsplanError(f"Unknown Similarity type [{name}] for field [{self.name}]")
        self.similarity = environment.settings.similarities[name]


@field_type("keyword", "wildcard")
class KeywordField(StringField):
    kind = "keyword"
    model = KeywordOptions
    column = "terms"

    def prepare(self, environment: Environment) -> None:
        options = self.options
        self.has_postings = self.indexed
        self.has_freqs = self.indexed and options.index_options == "freqs"
        self.has_norms = self.indexed and options.norms
        self.ignore_above = setting_or(options.ignore_above, environment, "mapping.ignore_above")
        self.choose_similarity(environment)
        if options.normalizer is not None:
            if not environment.analysis.has_normalizer(options.normalizer):
                raise EsplanError(f"normalizer [{options.normalizer}] not found for field [{self.name}]")
            self.search_analyzer = environment.analysis.normalizer(options.normalizer)

    def term(self, value: Any) -> str:
        text = value if type(value) is str else as_text(value)
        return self.search_analyzer.normalize(text) if self.search_analyzer else text

    def parse(self, value: Any) -> Any:
        text = value if type(value) is str else text_of(value)
        # Java counts a character beyond the Basic Multilingual Plane twice.
        if 2 * len(text) > self.ignore_above and utf16_length(text) > self.ignore_above:
            return IGNORED
        term = self.term(text)
        if 4 * len(term) > MAX_TERM_BYTES and self.type != "wildcard" and self.searchable:
            check_term_size(self.name, term)
        return term


def check_term_size(name: str, term: str) -> None:
    if len(encoded := term.encode()) > MAX_TERM_BYTES:
        prefix = ", ".join(str(byte - 256 * (byte > 127)) for byte in encoded[:30])
        raise EsplanError(
            f'Document contains at least one immense term in field="{name}" (whose UTF8 encoding is longer '
            f"than the max length {MAX_TERM_BYTES}), all of which were skipped. Please correct the analyzer "
            f"to not produce such terms. The prefix of the first immense term is: '[{prefix}]...'",
            code="immense-term",
        )


@field_type("constant_keyword")
class ConstantKeywordField(StringField):
    """Nothing is stored: every document has `options.value`."""

    kind = "constant"
    model = ConstantKeywordOptions
    indexed = doc_values = True

    def prepare(self, environment: Environment) -> None:
        self.unsettled = self.options.value is None

    @property
    def searchable(self) -> bool:
        return True

    def settled_by(self, value: Any) -> Json:
        return {"value": text_of(value)}

    def parse(self, value: Any) -> None:
        if text_of(value) != self.options.value:
            raise EsplanError(
                f"[constant_keyword] field [{self.name}] only accepts values that are equal to the value "
                f"defined in the mappings [{self.options.value}], but got [{text_of(value)}]"
            )


@field_type("flattened")
class FlattenedField(KeywordField):
    """Every leaf of an object is a keyword of this field, and of the member named by its path."""

    model = FlattenedOptions
    takes_objects = compound = True

    def prepare(self, environment: Environment) -> None:
        super().prepare(environment)
        self._keyed = KeywordField(self.name, self.options, environment)
        self.properties: dict[str, FieldType] = {}  # The keys that have a mapping of their own.

    def member(self, name: str) -> FieldType:
        member = copy.copy(self._keyed)
        member.name, member.source_paths, member.nested_path = name, (name,), self.nested_path
        return member

    def entries(self, value: Any, document: Document) -> Iterator[tuple[str, Any]]:
        if type(value) is not dict:
            reason = "Failed to parse object: expecting token of type [START_OBJECT]"
            raise EsplanError(reason, "parsing_exception")
        for name, leaf in self._leaves(value, self.name, 1):
            field = self.properties.get(name, self._keyed)
            if (leaf := field.null_value if leaf is None else leaf) is None:
                continue
            parsed = field.parse(leaf)
            if field is self._keyed:
                yield self.name, parsed
            if field is not self._keyed or parsed is not IGNORED:
                yield name, parsed

    def _leaves(self, value: Json, path: str, depth: int) -> Iterator[tuple[str, Any]]:
        if depth > (limit := self.options.depth_limit):
            raise EsplanError(
                f"The provided [flattened] field [{self.name}] exceeds the maximum depth limit of [{limit}]."
            )
        for key, held in value.items():
            for item in leaves_of(held):
                if type(item) is dict:
                    yield from self._leaves(item, f"{path}.{key}", depth + 1)
                else:
                    yield f"{path}.{key}", item

    def from_source(self, value: Any) -> Any:
        """The object, less the strings that `ignore_above` drops."""
        if type(value) is dict:
            kept = {key: found for key in value if (found := self.from_source(value[key])) is not IGNORED}
            return kept if kept or not value else IGNORED
        if type(value) is list:
            items = [found for item in value if (found := self.from_source(item)) is not IGNORED]
            return items if len(items) == len(value) or len(items) > 1 else next(iter(items), IGNORED)
        return IGNORED if type(value) is str and self._keyed.parse(value) is IGNORED else value
