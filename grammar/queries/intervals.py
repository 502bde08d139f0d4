"""The intervals query and its rules. `rule.chosen` is the one model that a rule holds."""

from __future__ import annotations

from typing import Annotated, Self

from pydantic import Field, model_validator

from esplan.grammar.base import Choice, Count, Flag, Integer, Model, Text
from esplan.grammar.queries.base import FieldQuery
from esplan.grammar.queries.options import Fuzziness
from esplan.grammar.scripts import Script
from esplan.runtime.errors import EsplanError


class AnalysedRule(Model):
    analyzer: str | None = None
    use_field: str | None = None


class MatchRule(AnalysedRule):
    query: Text
    max_gaps: Integer = -1
    ordered: Flag = False
    filter: IntervalFilter | None = None


class PrefixRule(AnalysedRule):
    prefix: Text


class WildcardRule(AnalysedRule):
    pattern: Text


class RegexpRule(AnalysedRule):
    pattern: Text


class FuzzyRule(AnalysedRule):
    term: Text
    prefix_length: Count = 0
    transpositions: Flag = True
    fuzziness: Fuzziness = "AUTO"


class RangeRule(AnalysedRule):
    gt: Text | None = None
    gte: Text | None = None
    lt: Text | None = None
    lte: Text | None = None

    @model_validator(mode="after")
    def _one_bound_a_side(self) -> Self:
        if (self.gt is None) == (self.gte is None):
            raise EsplanError("Either [gte] or [gt], one of them must be provided")
        if (self.lt is None) == (self.lte is None):
            raise EsplanError("Either [lte] or [lt], one of them must be provided")
        return self


class AnyOfRule(Model):
    intervals: Annotated[tuple[IntervalRule, ...], Field(min_length=1)]
    filter: IntervalFilter | None = None


class AllOfRule(Model):
    intervals: Annotated[tuple[IntervalRule, ...], Field(min_length=1)]
    max_gaps: Integer = -1
    ordered: Flag = False
    filter: IntervalFilter | None = None


class IntervalRule(Choice):
    choices = ("match", "prefix", "wildcard", "regexp", "fuzzy", "range", "any_of", "all_of")

    match: MatchRule | None = None
    prefix: PrefixRule | None = None
    wildcard: WildcardRule | None = None
    regexp: RegexpRule | None = None
    fuzzy: FuzzyRule | None = None
    range: RangeRule | None = None
    any_of: AnyOfRule | None = None
    all_of: AllOfRule | None = None


class IntervalFilter(Choice):
    containing: IntervalRule | None = None
    contained_by: IntervalRule | None = None
    not_containing: IntervalRule | None = None
    not_contained_by: IntervalRule | None = None
    overlapping: IntervalRule | None = None
    not_overlapping: IntervalRule | None = None
    before: IntervalRule | None = None
    after: IntervalRule | None = None
    script: Script | None = None


class IntervalsQuery(FieldQuery, IntervalRule):
    kind = "intervals"
