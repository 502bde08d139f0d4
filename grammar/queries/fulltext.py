"""Queries whose text is analysed."""

from typing import Literal, Self

from pydantic import field_validator, model_validator

from esplan.grammar.base import Count, Flag, OneOrMany, Positive, Text
from esplan.grammar.faults import malformed
from esplan.grammar.queries.base import FieldQuery, QueryModel
from esplan.grammar.queries.options import (
    BoostedField,
    Fuzziness,
    MinimumShouldMatch,
    Operator,
    Rewrite,
    TieBreaker,
    ZeroTerms,
)
from esplan.grammar.simple_query_string import parse_syntax

MultiMatchType = Literal[
    "best_fields", "most_fields", "cross_fields", "phrase", "phrase_prefix", "bool_prefix"
]


class TextOptions(QueryModel):
    query: Text
    analyzer: str | None = None


class TermsOptions(TextOptions):
    """How the terms of the text combine, and how far each may stray."""

    operator: Operator = "or"
    minimum_should_match: MinimumShouldMatch | None = None
    fuzziness: Fuzziness | None = None
    prefix_length: Count = 0
    max_expansions: Positive = 50
    fuzzy_transpositions: Flag = True
    fuzzy_rewrite: Rewrite | None = None


class MatchOptions(TermsOptions):
    lenient: Flag | None = None
    zero_terms_query: ZeroTerms = "none"
    auto_generate_synonyms_phrase_query: Flag = True


class MatchQuery(FieldQuery, MatchOptions):
    kind = "match"
    short_form = "query"


class MatchBoolPrefixQuery(FieldQuery, TermsOptions):
    kind = "match_bool_prefix"
    short_form = "query"


class MatchPhraseQuery(FieldQuery, TextOptions):
    kind = "match_phrase"
    short_form = "query"

    slop: Count = 0
    zero_terms_query: ZeroTerms = "none"


class MatchPhrasePrefixQuery(FieldQuery, TextOptions):
    kind = "match_phrase_prefix"
    short_form = "query"

    slop: Count = 0
    max_expansions: Count = 50
    zero_terms_query: ZeroTerms = "none"


class MultiMatchQuery(MatchOptions):
    kind = "multi_match"

    fields: OneOrMany[BoostedField] = ()
    type: MultiMatchType = "best_fields"
    tie_breaker: TieBreaker | None = None
    slop: Count = 0

    @model_validator(mode="after")
    def _options_fit_type(self) -> Self:
        if self.fuzziness is not None and self.type in ("cross_fields", "phrase", "phrase_prefix"):
            raise malformed(f"Fuzziness not allowed for type [{self.type}]", "fuzziness")
        if self.slop and self.type == "bool_prefix":
            raise malformed("[slop] not allowed for type [bool_prefix]", "slop")
        return self


class CombinedFieldsQuery(QueryModel):
    kind = "combined_fields"

    query: Text
    fields: OneOrMany[BoostedField] = ()
    operator: Operator = "or"
    minimum_should_match: MinimumShouldMatch | None = None
    zero_terms_query: ZeroTerms = "none"
    auto_generate_synonyms_phrase_query: Flag = True


class SyntaxOptions(TextOptions):
    """What the two queries with a syntax of their own share."""

    fields: OneOrMany[BoostedField] = ()
    default_operator: Operator = "or"
    minimum_should_match: MinimumShouldMatch | None = None
    analyze_wildcard: Flag = False
    lenient: Flag | None = None
    quote_field_suffix: str | None = None
    auto_generate_synonyms_phrase_query: Flag = True
    fuzzy_prefix_length: Count = 0
    fuzzy_max_expansions: Positive = 50
    fuzzy_transpositions: Flag = True


class QueryStringQuery(SyntaxOptions):
    kind = "query_string"

    default_field: str | None = None
    type: MultiMatchType = "best_fields"
    tie_breaker: TieBreaker | None = None
    quote_analyzer: str | None = None
    allow_leading_wildcard: Flag = True
    enable_position_increments: Flag = True
    escape: Flag = False
    fuzziness: Fuzziness = "AUTO"
    fuzzy_rewrite: Rewrite | None = None
    rewrite: Rewrite | None = None
    phrase_slop: Count = 0
    max_determinized_states: Count = 10_000
    time_zone: str | None = None


class SimpleQueryStringQuery(SyntaxOptions):
    kind = "simple_query_string"

    flags: str = "ALL"

    @field_validator("flags")
    @classmethod
    def _known_flags(cls, flags: str) -> str:
        parse_syntax(flags)
        return flags
