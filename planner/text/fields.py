"""One text against several fields."""

from collections.abc import Iterable, Sequence
from copy import copy
from typing import TypeAlias

from esplan.grammar.queries.fulltext import MultiMatchType
from esplan.grammar.queries.options import split_boost
from esplan.planner.context import Context
from esplan.planner.text.blending import BlendedMatcher
from esplan.planner.text.matching import READS_TEXT, FieldMatcher, Mode
from esplan.planner.text.options import TextOptions
from esplan.planner.tree import MatchNone, Query, best_of, boosted
from esplan.schema.fields import FieldType
from esplan.schema.numbers import float32

Weights: TypeAlias = dict[FieldType, float]

_MODES: dict[MultiMatchType, Mode] = {
    "best_fields": "terms",
    "most_fields": "terms",
    "phrase": "phrase",
    "phrase_prefix": "phrase_prefix",
    "bool_prefix": "bool_prefix",
}


def patterns_or_default(patterns: Sequence[str], ctx: Context) -> Sequence[str]:
    return patterns or ctx.mapping.settings["query.default_field"]


def names_every_field(patterns: Iterable[str]) -> bool:
    """Such a query is lenient unless it says otherwise."""
    return any(split_boost(pattern)[0] == "*" for pattern in patterns)


def resolve_fields(patterns: Iterable[str], ctx: Context) -> Weights:
    """The mapped fields among `title^2` and `*_name`. One that is named twice gets both boosts."""
    weights: Weights = {}
    for pattern, boost in dict(map(split_boost, patterns)).items():
        for field in fields_matching(pattern, ctx):
            weights[field] = weights.get(field, 1.0) * boost
    return weights


def fields_matching(pattern: str, ctx: Context) -> list[FieldType]:
    """A pattern passes over the fields that no text can match."""
    if "*" not in pattern:
        field = ctx.mapping.field(pattern)
        # An alias that is named beside its target is searched as a second field.
        return [field if field.name == pattern else copy(field)] if field else []
    fields = {field.name: field for field in ctx.mapping.fields_matching(pattern).values()}
    return [field for field in fields.values() if field.kind in READS_TEXT and field.searchable]


def with_suffix(fields: Weights, suffix: str | None, ctx: Context) -> Weights:
    """Each field's sibling of that suffix, where it has one."""
    if suffix is None:
        return fields
    return {ctx.mapping.field(field.name + suffix) or field: boost for field, boost in fields.items()}


def tie_breaker_for(type: MultiMatchType, given: float | None) -> float:
    return float(type in ("most_fields", "bool_prefix")) if given is None else float32(given)


def match_fields(
    fields: Weights, text: str, type: MultiMatchType, tie_breaker: float, options: TextOptions, ctx: Context
) -> Query | None:
    if not fields:
        return MatchNone("unmapped fields")
    ctx.count_clauses(len(fields) - 1)
    if type == "cross_fields":
        matchers, mode = _by_analyzer(fields, tie_breaker, options, ctx), _MODES["best_fields"]
    else:
        matchers, mode = [(FieldMatcher(f, options, ctx), boost) for f, boost in fields.items()], _MODES[type]
    choices = [boosted(tree, boost) for matcher, boost in matchers if (tree := matcher.match(text, mode))]
    return best_of(choices, tie_breaker) if choices else options.no_terms


def _by_analyzer(
    fields: Weights, tie_breaker: float, options: TextOptions, ctx: Context
) -> list[tuple[FieldMatcher, float]]:
    groups: dict[str | None, Weights] = {}
    for field, boost in fields.items():
        groups.setdefault(None if options.analyzer else _analyzer_name(field), {})[field] = boost
    matchers: list[tuple[FieldMatcher, float]] = []
    for group in groups.values():
        if len(group) > 1:
            matchers.append((BlendedMatcher(group, tie_breaker, options, ctx), 1.0))
        else:
            matchers += [(FieldMatcher(field, options, ctx), boost) for field, boost in group.items()]
    return matchers


def _analyzer_name(field: FieldType) -> str | None:
    """Elasticsearch groups by the name as it is written, so `standard` and `default` stay apart."""
    if field.kind == "text":
        return str(field.options.search_analyzer or field.options.analyzer or "default")
    if field.kind == "keyword" and field.options.split_queries_on_whitespace:
        return "whitespace"
    return field.search_analyzer.name if field.search_analyzer else None
