"""match, match_phrase, their two prefix forms, and multi_match."""

from esplan.grammar.queries.fulltext import (
    MatchBoolPrefixQuery,
    MatchOptions,
    MatchPhrasePrefixQuery,
    MatchPhraseQuery,
    MatchQuery,
    MultiMatchQuery,
    TermsOptions,
)
from esplan.planner.compiler import compiles
from esplan.planner.context import Context
from esplan.planner.queries.values import searched_field, unmapped
from esplan.planner.text.fields import (
    match_fields,
    names_every_field,
    patterns_or_default,
    resolve_fields,
    tie_breaker_for,
)
from esplan.planner.text.matching import FieldMatcher, Mode
from esplan.planner.text.options import NO_TERMS, Fuzzing, TextOptions, named_analyzer
from esplan.planner.tree import MatchAll, Query

_ZERO_TERMS = {"none": NO_TERMS, "all": MatchAll()}


@compiles(MatchQuery)
def compile_match(model: MatchQuery, ctx: Context) -> Query:
    return _on_field(model.field, model.query, "terms", _match_options(model, ctx), ctx)


@compiles(MatchBoolPrefixQuery)
def compile_match_bool_prefix(model: MatchBoolPrefixQuery, ctx: Context) -> Query:
    return _on_field(model.field, model.query, "bool_prefix", _terms_options(model, ctx), ctx)


@compiles(MatchPhraseQuery)
def compile_match_phrase(model: MatchPhraseQuery, ctx: Context) -> Query:
    return _on_field(model.field, model.query, "phrase", _phrase_options(model, ctx), ctx)


@compiles(MatchPhrasePrefixQuery)
def compile_match_phrase_prefix(model: MatchPhrasePrefixQuery, ctx: Context) -> Query:
    options = _phrase_options(model, ctx)
    options.max_expansions = model.max_expansions
    return _on_field(model.field, model.query, "phrase_prefix", options, ctx)


@compiles(MultiMatchQuery)
def compile_multi_match(model: MultiMatchQuery, ctx: Context) -> Query:
    patterns = patterns_or_default(model.fields, ctx)
    options = _match_options(model, ctx)
    options.slop, options.max_expansions = model.slop, model.max_expansions
    if model.lenient is None:
        options.lenient = names_every_field(patterns)
    fields, tie_breaker = resolve_fields(patterns, ctx), tie_breaker_for(model.type, model.tie_breaker)
    return match_fields(fields, model.query, model.type, tie_breaker, options, ctx) or NO_TERMS


def _on_field(name: str, text: str, mode: Mode, options: TextOptions, ctx: Context) -> Query:
    field = searched_field(name, ctx)
    if field is None:
        return unmapped(name)
    return FieldMatcher(field, options, ctx).match(text, mode) or NO_TERMS


def _terms_options(model: TermsOptions, ctx: Context) -> TextOptions:
    options = TextOptions(
        named_analyzer(model.analyzer, ctx), model.operator == "and", model.minimum_should_match
    )
    if model.fuzziness is not None:
        options.fuzzing = Fuzzing(
            model.fuzziness,
            model.prefix_length,
            model.max_expansions,
            model.fuzzy_transpositions,
            model.fuzzy_rewrite,
        )
    return options


def _match_options(model: MatchOptions, ctx: Context) -> TextOptions:
    options = _terms_options(model, ctx)
    options.lenient = bool(model.lenient)
    options.no_terms = _ZERO_TERMS[model.zero_terms_query]
    options.synonym_phrases = model.auto_generate_synonyms_phrase_query
    return options


def _phrase_options(model: MatchPhraseQuery | MatchPhrasePrefixQuery, ctx: Context) -> TextOptions:
    analyzer = named_analyzer(model.analyzer, ctx)
    return TextOptions(analyzer, no_terms=_ZERO_TERMS[model.zero_terms_query], slop=model.slop)
