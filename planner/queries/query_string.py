"""query_string: Lucene's classic syntax over the fields of a mapping."""

import re
from collections.abc import Iterator
from typing import Literal, TypeAlias

from esplan.grammar.automata.wildcards import normalize_literals
from esplan.grammar.queries.fulltext import QueryStringQuery
from esplan.grammar.queries.options import allowed_edits, check_fuzziness
from esplan.grammar.query_string import Between, Clause, Group, Text, escape, parse_query_string
from esplan.planner.compiler import compiles
from esplan.planner.context import Context
from esplan.planner.queries.patterns import check_regexp_length, regexp_query, wildcard_query
from esplan.planner.queries.values import exists_query, range_query
from esplan.planner.text.fields import (
    Weights,
    fields_matching,
    match_fields,
    names_every_field,
    patterns_or_default,
    resolve_fields,
    tie_breaker_for,
)
from esplan.planner.text.matching import FieldMatcher, with_minimum
from esplan.planner.text.options import NO_TERMS, named_analyzer
from esplan.planner.text.syntax import Leaves, normalized
from esplan.planner.tree import Bool, Boost, MatchAll, Query, boosted
from esplan.runtime.errors import EsplanError
from esplan.schema.dates.zones import parse_zone

Occur: TypeAlias = Literal["must", "should", "must_not"]

_COMPARISON = re.compile(r"([<>]=?)(.+)", re.DOTALL)
_STARS = ("*", Text("wildcard", "*"))
_SLOP = re.compile(r"[0-9]{1,9}(\.[0-9]*)?")


@compiles(QueryStringQuery)
def compile_query_string(model: QueryStringQuery, ctx: Context) -> Query:
    builder = _Builder(model, ctx)
    if not model.query.strip():
        return NO_TERMS
    with ctx.inside("query"):
        tree = builder.group(_parse(model, ctx), builder.default_field)
    return _with_minimum_under_boosts(tree or Bool(), model.minimum_should_match)


def _parse(model: QueryStringQuery, ctx: Context) -> Group:
    try:
        return parse_query_string(escape(model.query) if model.escape else model.query)
    except EsplanError as error:
        raise _syntax_fault(model, error, ctx) from None


def _syntax_fault(model: QueryStringQuery, error: EsplanError, ctx: Context) -> EsplanError:
    shown = model.query[:1000]
    cause = EsplanError(f"Cannot parse '{shown}': {error.reason}", "parse_exception")
    reason = f"Failed to parse query [{shown}]"
    return ctx.fault(reason, code="query-syntax", offset=error.offset, help=error.help, caused_by=cause)


def _with_minimum_under_boosts(tree: Query, minimum: str | None) -> Query:
    if isinstance(tree, Boost):
        return Boost(_with_minimum_under_boosts(tree.query, minimum), tree.boost)
    return with_minimum(tree, minimum)


class _Builder:
    """In each method, `field` is the name in force, or None for the query's `fields`."""

    def __init__(self, model: QueryStringQuery, ctx: Context) -> None:
        self.model, self.ctx = model, ctx
        if model.default_field is not None and model.fields:
            reason = "cannot use [fields] parameter in conjunction with [default_field]"
            raise ctx.fault(reason, "default_field")
        patterns = patterns_or_default([model.default_field] if model.default_field else model.fields, ctx)
        self.default_field = model.default_field or (
            "*" if not model.fields and names_every_field(patterns) else None
        )
        self.default_fields = {} if self.default_field else resolve_fields(patterns, ctx)
        self.tie_breaker = tie_breaker_for(model.type, model.tie_breaker)
        self.leaves = Leaves(model, patterns, self.tie_breaker, ctx)
        self.leaves.options.keep_gaps = model.enable_position_increments
        self.leaves.options.slop = model.phrase_slop
        self.quote_analyzer = named_analyzer(model.quote_analyzer, ctx, "quote_analyzer")
        self.usual: Occur = "must" if model.default_operator == "and" else "should"
        if model.time_zone is not None:
            with ctx.inside("time_zone"):
                parse_zone(model.time_zone)

    def group(self, group: Group, field: str | None) -> Query | None:
        self.ctx.count_clauses(len(group.clauses))
        found: list[tuple[Occur, Query]] = []
        first = None
        for position, (clause, several_words) in enumerate(_with_words_joined(group.clauses)):
            tree = self._clause(clause, field)
            if position == 0 and clause.modifier is None:
                first = tree
            if several_words and isinstance(tree, Bool):
                found += [(self.usual, word) for word in tree.children()]
            else:
                self._add(found, clause, tree)
        if len(found) == 1 and first:
            return first
        return _as_bool(found) if found else None

    def _add(self, found: list[tuple[Occur, Query]], clause: Clause, tree: Query | None) -> None:
        """A conjunction marks the clause before it as well as the one after."""
        marks: dict[str | None, Occur] = (
            {"AND": "must"} if self.usual == "should" else {"AND": "must", "OR": "should"}
        )
        mark = marks.get(clause.conjunction)
        if mark and found and found[-1][0] != "must_not":
            found[-1] = (mark, found[-1][1])
        if tree is None:
            return
        if clause.modifier == "-":
            found.append(("must_not", tree))
        else:
            found.append((mark or ("must" if clause.modifier == "+" else self.usual), tree))

    def _clause(self, clause: Clause, field: str | None) -> Query | None:
        value, field = clause.value, clause.field or field
        try:
            if isinstance(value, Group):
                tree = self.group(value, field)
            else:
                tree = self._range(value, field) if isinstance(value, Between) else self._text(value, field)
        except EsplanError as error:
            if not isinstance(value, Group):
                error.offset = clause.offset
            raise
        return boosted(tree, clause.boost) if tree and clause.boost is not None else tree

    def _fields(self, field: str | None) -> Weights:
        return self.default_fields if field is None else dict.fromkeys(fields_matching(field, self.ctx), 1.0)

    def _text(self, value: Text, field: str | None) -> Query | None:
        (kind, text, tilde), model = value, self.model
        if field == "_exists_" and kind in ("term", "phrase"):
            return exists_query(text, self.ctx)
        if kind == "wildcard":
            return self._wildcard(text, field)
        if kind == "regexp":
            return self._regexp(text, field)
        if kind == "prefix":
            return self.leaves.prefix(self._fields(field), text, model.rewrite)
        if kind == "phrase":
            slop = int(float(tilde)) if tilde and _SLOP.fullmatch(tilde) else model.phrase_slop
            tie_breaker = tie_breaker_for("phrase", model.tie_breaker)
            return self.leaves.phrase(self._fields(field), text, slop, tie_breaker, self.quote_analyzer)
        if tilde is not None:
            edits = allowed_edits(check_fuzziness(tilde) if tilde else model.fuzziness, text)
            return self.leaves.fuzzy(self._fields(field), text, str(edits), model.fuzzy_rewrite)
        return self._words(text, field)

    def _words(self, text: str, field: str | None) -> Query | None:
        if field is not None and len(text) > 1:
            if comparison := _COMPARISON.fullmatch(text):
                sign, bound = comparison.groups()
                low, high = (bound, None) if sign[0] == ">" else (None, bound)
                return self._range(Between(low, high, sign != ">", sign != "<"), field)
            if self.model.time_zone and (mapped := self.ctx.mapping.field(field)) and mapped.kind == "date":
                return self._range(Between(text, text), field)
        options = self.leaves.options
        return match_fields(self._fields(field), text, self.model.type, self.tie_breaker, options, self.ctx)

    def _range(self, between: Between, field: str | None) -> Query | None:
        def build(matcher: FieldMatcher) -> Query:
            low, high = (bound and normalized(matcher, bound) for bound in between[:2])
            return range_query(
                matcher.field,
                low,
                high,
                self.ctx,
                include_low=between.include_low,
                include_high=between.include_high,
                zone=self.model.time_zone if matcher.field.kind in ("date", "range") else None,
            )

        return self.leaves.on_each(self._fields(field), build)

    def _wildcard(self, pattern: str, field: str | None) -> Query | None:
        def build(matcher: FieldMatcher) -> Query:
            if pattern == "*":
                return exists_query(matcher.field.name, self.ctx)
            text = normalize_literals(pattern, lambda literal: normalized(matcher, literal))
            return wildcard_query(matcher.field, text, self.ctx, rewrite=self.model.rewrite)

        if pattern == "*":
            if field is not None:
                return MatchAll() if field == "*" else exists_query(field, self.ctx)
        elif pattern[0] in "*?" and not self.model.allow_leading_wildcard:
            error = EsplanError("'*' or '?' not allowed as first character in WildcardQuery")
            raise _syntax_fault(self.model, error, self.ctx)
        return self.leaves.on_each(self._fields(field), build)

    def _regexp(self, pattern: str, field: str | None) -> Query | None:
        check_regexp_length(pattern, self.ctx)
        limit, rewrite = self.model.max_determinized_states, self.model.rewrite
        return self.leaves.on_each(
            self._fields(field),
            lambda m: regexp_query(m.field, pattern, self.ctx, max_states=limit, rewrite=rewrite),
        )


def _with_words_joined(clauses: tuple[Clause, ...]) -> Iterator[tuple[Clause, bool]]:
    """Plain words in a row are analysed as one text. A word that an operator follows stands alone."""
    start = 0
    while start < len(clauses):
        end = start + 1
        if _is_plain_word(clauses[start]):
            while (
                end < len(clauses)
                and _is_plain_word(clauses[end])
                and not _is_claimed(clauses[end + 1 : end + 2])
            ):
                end += 1
        if end == start + 1:
            yield clauses[start], False
        else:
            words = [clause.value.text for clause in clauses[start:end] if isinstance(clause.value, Text)]
            yield Clause(Text("term", " ".join(words)), clauses[start].offset), True
        start = end


def _is_plain_word(clause: Clause) -> bool:
    value = clause.value
    plain = isinstance(value, Text) and value.kind == "term" and value.tilde is None
    return plain and clause == Clause(value, clause.offset)


def _is_claimed(following: tuple[Clause, ...]) -> bool:
    """Whether the next token is a conjunction, or a lone star."""
    return any(c.conjunction or (not c.modifier and (c.field or c.value) in _STARS) for c in following)


def _as_bool(found: list[tuple[Occur, Query]]) -> Bool:
    must, should, must_not = (
        tuple(tree for occur, tree in found if occur == wanted) for wanted in ("must", "should", "must_not")
    )
    return Bool(must, () if must or should else (MatchAll(),), should, must_not)
