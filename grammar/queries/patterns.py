"""Queries for the terms that fit a pattern."""

from esplan.grammar.base import Count, Flag, Positive, Text
from esplan.grammar.queries.base import FieldQuery
from esplan.grammar.queries.options import Fuzziness, Rewrite
from esplan.runtime.json import Json


class PrefixQuery(FieldQuery):
    kind = "prefix"
    short_form = "value"

    value: Text
    rewrite: Rewrite | None = None
    case_insensitive: Flag = False


class WildcardQuery(FieldQuery):
    kind = "wildcard"
    short_form = "value"

    value: Text
    rewrite: Rewrite | None = None
    case_insensitive: Flag = False

    @classmethod
    def respell(cls, options: Json) -> Json:
        return cls.renamed(options, "wildcard", "value")


class RegexpQuery(FieldQuery):
    kind = "regexp"
    short_form = "value"

    value: Text
    flags: str | None = None
    flags_value: Count | None = None
    max_determinized_states: Count = 10_000
    rewrite: Rewrite | None = None
    case_insensitive: Flag = False


class FuzzyQuery(FieldQuery):
    kind = "fuzzy"
    short_form = "value"

    value: Text
    fuzziness: Fuzziness = "AUTO"
    prefix_length: Count = 0
    max_expansions: Positive = 50
    transpositions: Flag = True
    rewrite: Rewrite | None = None

    @classmethod
    def respell(cls, options: Json) -> Json:
        return cls.renamed(options, "term", "value")
