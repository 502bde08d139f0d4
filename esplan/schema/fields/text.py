"""Strings that are analysed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

from esplan.grammar.mappings import SearchAsYouTypeOptions, TextOptions
from esplan.runtime.errors import EsplanError, Unsupported
from esplan.schema.analysis import Analyzer, Token
from esplan.schema.analysis.tokens import Filter, Stream
from esplan.schema.fields.base import Environment, FieldType, field_type
from esplan.schema.fields.keywords import MAX_TERM_BYTES, StringField, check_term_size

MAX_PREFIX = 20  # The longest proper prefix that search_as_you_type indexes.


@field_type("text", "match_only_text")
class TextField(StringField):
    kind = "text"
    model: ClassVar[Any] = TextOptions

    def prepare(self, environment: Environment) -> None:
        options = self.options
        self.has_postings = self.indexed
        self.has_freqs = self.indexed and options.index_options != "docs"
        self.has_positions = self.has_freqs and options.index_options != "freqs"
        self.has_norms = self.indexed and options.norms and self.type != "match_only_text"
        self.fielddata = options.fielddata
        self._index_name = environment.settings["provided_name"]
        self.choose_similarity(environment)
        self._choose_analyzers(environment)
        self._check_options()
        if self.doc_values:  # The column holds whole values.
            self.column, self.index_analyzer = "terms", None

    def _choose_analyzers(self, environment: Environment) -> None:
        options, analysis = self.options, environment.analysis
        for name in (options.analyzer, options.search_analyzer, options.search_quote_analyzer):
            if name is not None and not analysis.has_analyzer(name):
                raise EsplanError(
                    f"analyzer [{name}] has not been configured in mappings", code="unknown-analyzer"
                )
        search, quote = (
            name if analysis.defines(name) and options.analyzer in (None, "default") else None
            for name in ("default_search", "default_search_quoted")
        )
        index = options.analyzer or "default"
        search = options.search_analyzer or search or index
        quote = options.search_quote_analyzer or options.search_analyzer or quote or search
        self.index_analyzer, self.search_analyzer, self.quote_analyzer = map(
            analysis.analyzer, (index, search, quote)
        )
        if self.index_analyzer.search_only:
            raise EsplanError(
                f"analyzer [{index}] contains filters that are not allowed to run in index time mode."
            )
        gap = options.position_increment_gap
        self.position_increment_gap = self.index_analyzer.position_increment_gap if gap is None else gap

    def _check_options(self) -> None:
        options = self.options
        if self.doc_values and self.indexed:
            raise Unsupported(
                "[doc_values] on a text field that is also indexed", help="add a keyword multi-field"
            )
        for option in ("fielddata", "index_phrases", "index_prefixes"):
            if getattr(options, option) and not self.indexed:
                raise EsplanError(f"Cannot set {option} on unindexed field [{self.name}]")
        if not self.has_positions and (options.index_phrases or options.position_increment_gap is not None):
            option = "index_phrases" if options.index_phrases else "position_increment_gap"
            raise EsplanError(f"Cannot set {option} on field [{self.name}] without positions enabled")
        if (prefixes := options.index_prefixes) and prefixes.min_chars > prefixes.max_chars:
            raise EsplanError(
                f"min_chars [{prefixes.min_chars}] must be less than max_chars [{prefixes.max_chars}]"
            )

    def require_searchable(self) -> None:
        if self.doc_values:
            raise Unsupported(f"Searching the doc values of the text field [{self.name}]")
        super().require_searchable()

    def require_column(self) -> None:
        if not self.aggregatable:
            index = f" in [{self._index_name}]" if self._index_name else ""
            raise EsplanError(
                f"Fielddata is disabled on [{self.name}]{index}. Text fields are not optimised for "
                "operations that require per-document field data like aggregations and sorting, so these "
                "operations are disabled by default. Please use a keyword field instead. Alternatively, "
                f"set fielddata=true on [{self.name}] in order to load field data by uninverting the "
                "inverted index. Note that this can use significant memory.",
                code="no-doc-values",
                help=next(
                    (f"use `{f.name}`" for f in self.multi_fields if f.kind == "keyword"),
                    "give it a `keyword` sub-field, and use that",
                ),
            )

    def parse(self, value: Any) -> Any:
        text = super().parse(value)
        if 4 * len(text) > MAX_TERM_BYTES and self.indexed and self.index_analyzer and not self.cuts_terms:
            check_term_size(
                self.name, max(self.index_analyzer.terms(text), key=lambda t: len(t.encode()), default="")
            )
        return text

    @property
    def cuts_terms(self) -> bool:
        """Whether the analyzer is a built-in one that never makes a term too long to index."""
        analyzer = self.index_analyzer
        return analyzer is not None and not analyzer.custom and analyzer.name not in ("keyword", "pattern")


@field_type("search_as_you_type")
class SearchAsYouTypeField(TextField):
    model = SearchAsYouTypeOptions

    def prepare(self, environment: Environment) -> None:
        super().prepare(environment)
        self._environment = environment

    def derived_fields(self) -> Iterator[FieldType]:
        widest = self.options.max_shingle_size
        for size in range(2, widest + 1):
            shingles = Filter(partial(_shingles, size=size))
            yield self._derived(f"_{size}gram", shingles, shingles)
        prefixes = self._derived("_index_prefix", Filter(partial(_prefixes, size=widest)), shingles)
        prefixes.has_norms = False
        yield prefixes

    def _derived(self, suffix: str, indexing: Filter, searching: Filter) -> FieldType:
        options = self.options.model_copy(update={"store": False, "copy_to": []})
        field = TextField(f"{self.name}.{suffix}", options, self._environment)
        field.index_analyzer = _extended(field.index_analyzer, indexing)
        field.search_analyzer = _extended(field.search_analyzer, searching)
        field.quote_analyzer = _extended(field.quote_analyzer, searching)
        return field


def _extended(analyzer: Analyzer | None, step: Filter) -> Analyzer | None:
    return analyzer and replace(analyzer, filters=(*analyzer.filters, step))


def _runs(stream: Stream, size: int) -> Iterator[tuple[Token, list[str]]]:
    """For each token, the terms of up to `size` positions from it on. A removed token leaves an empty one."""
    at = {token.position: token for token in reversed(stream.tokens)}
    for token in stream.tokens:
        following = [at.get(p) for p in range(token.position + 1, min(token.position + size, stream.size))]
        end = max(found.end for found in (token, *following) if found)
        shingle = Token(token.term, token.position, token.start, end, "shingle")
        yield shingle, [token.term, *(found.term if found else "" for found in following)]


def _shingles(stream: Stream, size: int) -> Stream:
    return stream.holding(
        t.with_term(" ".join(terms)) for t, terms in _runs(stream, size) if len(terms) == size
    )


def _prefixes(stream: Stream, size: int) -> Stream:
    shingles = ((token, " ".join(terms + [""] * (size - len(terms)))) for token, terms in _runs(stream, size))
    return stream.holding(
        token.with_term(text[:end])
        for token, text in shingles
        for end in (*range(1, min(len(text), MAX_PREFIX + 1)), len(text))
    )
