"""Finding the tokens of a text that the clauses of a query match."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import cache
from typing import NamedTuple, TypeAlias

from esplan.executor.highlight.positional import Index, Leeway, positional_matches, positional_sources
from esplan.planner.highlight import Clause, FieldPlan
from esplan.planner.queries.patterns import MultiTerm
from esplan.planner.tree import Query, Range, Term, ValueSet
from esplan.schema.analysis import Token
from esplan.schema.analysis.values import indexing_analyzer
from esplan.schema.fields import FieldType
from esplan.schema.mapping import Mapping

Test: TypeAlias = Callable[[str], bool]


class Match(NamedTuple):
    """One term, or the terms of one occurrence of a phrase, in the order of the text."""

    tokens: Sequence[Token]
    clause: Clause

    @property
    def start(self) -> int:
        return self.tokens[0].start

    @property
    def end(self) -> int:
        return self.tokens[-1].end


def listed_terms(node: Query) -> Sequence[str]:
    """The terms of a leaf that names them outright."""
    if isinstance(node, Term):
        return (node.text,)
    if isinstance(node, ValueSet):
        return [value.decode(errors="replace") for value in node.values if isinstance(value, bytes)]
    return getattr(node, "texts", ())


def term_test(node: Query) -> Test | None:
    """The test of a leaf that stands for many terms."""
    match node:
        case MultiTerm():
            return cache(node.matches)
        case Range(low=bytes() | None as low, high=bytes() | None as high):
            first = b"" if low is None else low + b"\0" * (not node.include_low)
            end = b"\xff" if high is None else high + b"\0" * node.include_high
            return lambda term: first <= term.encode() < end
    return None


class Finder:
    """The clauses on one field, made ready for many texts."""

    def __init__(
        self, field: FieldType, clauses: Sequence[Clause], mapping: Mapping, plan: FieldPlan
    ) -> None:
        self.analyzer, self.gap = indexing_analyzer(field), field.position_increment_gap
        self.clauses = clauses
        self.unmet: Sequence[Query] = ()
        self.leeway: Leeway = "in order" if plan.style.type == "fvh" else "any order"
        if plan.whole_matches:
            self.leeway = "as searched"
        limit = plan.style.max_analyzed_offset
        self.last_offset = mapping.settings["highlight.max_analyzed_offset"] if limit == -1 else limit
        self.by_term: dict[str, list[Clause]] = defaultdict(list)
        self.patterns: list[tuple[Test, Clause]] = []
        self.positional: list[Clause] = []
        terms: set[str] = set()
        tests: list[Test] = []
        for clause in clauses:
            sources = positional_sources(clause.query)
            if sources:
                self.positional.append(clause)
                terms.update(term for source in sources for term in listed_terms(source))
                tests += filter(None, map(term_test, sources))
            elif test := term_test(clause.query):
                self.patterns.append((test, clause))
                tests.append(test)
            else:
                for term in listed_terms(clause.query):
                    self.by_term[term].append(clause)
        terms.update(self.by_term)
        self.wanted: Test = terms.__contains__
        if tests:
            self.wanted = cache(lambda term: term in terms or any(test(term) for test in tests))

    def without(self, unmet: Sequence[Query]) -> Finder:
        """A finder for a hit that does not meet these conditions."""
        narrowed = copy(self)
        narrowed.unmet = unmet
        return narrowed

    @property
    def only_terms(self) -> bool:
        """Whether each candidate is a match, and there are no others."""
        return not (self.patterns or self.positional or self.unmet) and self.last_offset is None

    def candidates(self, texts: Sequence[str]) -> list[Token]:
        """The tokens that some clause names. Offsets count one character between values."""
        if self.last_offset is not None:
            texts = _cut(texts, self.last_offset + _LONGEST_TOKEN)
        return self.analyzer.tokens_where(texts, self.gap, self.wanted)

    def find(self, texts: Sequence[str]) -> list[Match]:
        return self.among(self.candidates(texts))

    def among(self, tokens: list[Token]) -> list[Match]:
        if self.last_offset is not None:
            tokens = [token for token in tokens if token.start <= self.last_offset]
        matches = [Match((token,), clause) for token in tokens for clause in self.by_term.get(token.term, ())]
        for test, clause in self.patterns:
            matches += [Match((token,), clause) for token in tokens if test(token.term)]
        if self.positional:
            index = _index(tokens)
            matches += [
                Match(run, c)
                for c in self.positional
                for run in positional_matches(c.query, index, self.leeway)
            ]
        if self.unmet:
            return [
                m for m in matches if not any(condition in self.unmet for condition in m.clause.conditions)
            ]
        return matches


_LONGEST_TOKEN = 255


def _cut(texts: Sequence[str], length: int) -> list[str]:
    kept = []
    for text in texts:
        if length > 0:
            kept.append(text[:length])
        length -= len(text) + 1
    return kept


def _index(tokens: list[Token]) -> Index:
    def standing(source: Query) -> list[Token]:
        test = term_test(source) or set(listed_terms(source)).__contains__
        return [token for token in tokens if test(token.term)]

    return standing


def value_spans(texts: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Where each value stands when they are joined by one character."""
    start = 0
    for text in texts:
        yield start, start + len(text)
        start += len(text) + 1
