"""Suggestions, with their text analysed and their options checked against the mapping."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

from esplan.grammar.automata.automaton import Automaton
from esplan.grammar.automata.determinize import DEFAULT_MAX_STATES
from esplan.grammar.base import as_text
from esplan.grammar.faults import parse
from esplan.grammar.regexp import parse_flags, regexp_automaton
from esplan.grammar.suggest import (
    CategoryContext,
    CompletionSuggester,
    Suggest,
    Suggester,
    Suggestion,
    TermSuggester,
)
from esplan.planner.context import Context
from esplan.runtime.errors import EsplanError, Unsupported
from esplan.schema.analysis import Analyzer
from esplan.schema.analysis.characters import utf16_length, utf16_offsets
from esplan.schema.analysis.completion import completion_keys
from esplan.schema.analysis.values import indexing_analyzer
from esplan.schema.fields import FieldType
from esplan.schema.fields.special import CompletionField
from esplan.schema.source import leaves_of


class Entry(NamedTuple):
    """A piece of the user's text that gets its own options."""

    text: str
    offset: int
    length: int


@dataclass(frozen=True, slots=True)
class TermPlan:
    model: TermSuggester
    field: FieldType
    entries: tuple[Entry, ...]


@dataclass(frozen=True, slots=True)
class CompletionPlan:
    """Inputs must begin with one of `prefixes` or, if there is one, with a match of `automaton`."""

    model: CompletionSuggester
    field: CompletionField
    entries: tuple[Entry, ...]
    prefixes: tuple[str, ...]
    automaton: Automaton | None
    contexts: tuple[tuple[str, CategoryContext], ...]


SuggestPlan = dict[str, TermPlan | CompletionPlan]


def compile_suggest(model: Suggest, ctx: Context) -> SuggestPlan:
    plan: SuggestPlan = {}
    for name, suggestion in sorted(model.suggestions.items()):
        with ctx.inside("suggest", name):
            texts = (suggestion.regex, suggestion.prefix, suggestion.text, model.text)
            text = next((text for text in texts if text is not None), None)
            if text is None:
                raise EsplanError("The required text option is missing")
            ctx.count_clauses(len(text) // 100)
            if suggestion.term:
                plan[name] = _term_plan(suggestion.term, text, ctx)
            elif suggestion.completion:
                plan[name] = _completion_plan(suggestion, suggestion.completion, text, ctx)
    return plan


def _field(model: Suggester, ctx: Context) -> FieldType:
    field = ctx.mapping.field(model.field)
    if field is None:
        raise EsplanError(f"no mapping found for field [{model.field}]", code="unknown-field")
    return field


def _own_analyzer(model: Suggester, ctx: Context) -> Analyzer | None:
    if model.analyzer and not ctx.mapping.analysis.has_analyzer(model.analyzer):
        raise EsplanError(f"analyzer [{model.analyzer}] doesn't exists", code="unknown-analyzer")
    return ctx.mapping.analysis.analyzer(model.analyzer) if model.analyzer else None


def _term_plan(model: TermSuggester, text: str, ctx: Context) -> TermPlan:
    if model.string_distance in ("jaro_winkler", "ngram"):
        raise Unsupported(f"the string distance [{model.string_distance}]")
    field, offset = _field(model, ctx), utf16_offsets(text)
    tokens = (_own_analyzer(model, ctx) or field.search_analyzer or indexing_analyzer(field)).tokens(text)
    ctx.count_clauses(len(tokens))
    entries = [Entry(t.term, offset(t.start), offset(t.end) - offset(t.start)) for t in tokens]
    return TermPlan(model, field, tuple(entries))


def _completion_plan(
    suggestion: Suggestion, model: CompletionSuggester, text: str, ctx: Context
) -> CompletionPlan:
    field = _field(model, ctx)
    if not isinstance(field, CompletionField):
        raise EsplanError(f"Field [{model.field}] is not a completion suggest field", code="wrong-type")
    entries, contexts = (Entry(text, 0, utf16_length(text)),), _contexts(model.contexts or {}, field)
    _own_analyzer(model, ctx)  # Elasticsearch checks it, and then uses the field's.
    if suggestion.regex is None:
        analyzer = field.search_analyzer or indexing_analyzer(field)
        return CompletionPlan(
            model, field, entries, completion_keys(analyzer, text, field.options), None, contexts
        )
    if model.fuzzy:
        raise EsplanError("can not use 'fuzzy' options with 'regex")
    flags, states = (
        (model.regex.flags, model.regex.max_determinized_states)
        if model.regex
        else (None, DEFAULT_MAX_STATES)
    )
    return CompletionPlan(
        model, field, entries, (), regexp_automaton(text, parse_flags(flags), False, states), contexts
    )


def _contexts(written: dict[str, Any], field: FieldType) -> tuple[tuple[str, CategoryContext], ...]:
    types = {context.name: context.type for context in field.options.contexts}
    if written and not types:
        raise EsplanError(f"suggester [{field.name}] doesn't expect any context")
    contexts = []
    for name, values in written.items():
        if name not in types:
            raise EsplanError(f"Unknown context name [{name}], must be one of [{', '.join(types)}]")
        if types[name] != "CATEGORY":
            raise Unsupported(f"the [{types[name]}] context [{name}]")
        for value in leaves_of(values):
            body = value if isinstance(value, dict) else {"context": as_text(value)}
            contexts.append((name, parse(CategoryContext, body, name="category")))
    if types and not contexts:
        raise EsplanError("Missing mandatory contexts in context query")
    return tuple(contexts)
