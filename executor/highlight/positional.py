"""Where phrases, spans and intervals occur among one text's tokens."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from esplan.executor.positional.intervals import find_intervals
from esplan.executor.positional.spans import find_spans
from esplan.executor.positional.stretches import Places, Stretches, TermSource
from esplan.planner.queries.intervals import Intervals
from esplan.planner.queries.patterns import Prefix
from esplan.planner.queries.phrase_prefix import PhrasePrefix
from esplan.planner.queries.spans import Span
from esplan.planner.tree import Phrase, Query, Term
from esplan.runtime.arrays import I64
from esplan.schema.analysis import Token

Index: TypeAlias = Callable[[Query], list[Token]]  # The tokens of a leaf's terms, in order.
Leeway: TypeAlias = Literal["as searched", "in order", "any order"]  # How the highlighters read a slop.


class _Window(NamedTuple):
    tokens: list[Token]
    width: int
    tightest: bool


def positional_sources(node: Query) -> list[Query]:
    """The terms and patterns that a positional query is made of; none for any other query."""
    if isinstance(node, Phrase | PhrasePrefix):
        return [source for slot in _slots(node) for source in slot]
    sources: list[Query] = []

    def note(source: TermSource) -> I64:
        sources.append(source)
        return np.empty(0, np.int64)

    if isinstance(node, Span | Intervals):
        _stretches(node, note)
    return sources


def positional_matches(node: Query, index: Index, leeway: Leeway) -> Iterator[list[Token]]:
    if isinstance(node, Phrase | PhrasePrefix):
        yield from _occurrences(node, index, leeway)
    elif isinstance(node, Span | Intervals):
        found = _stretches(
            node, lambda source: np.array([token.position for token in index(source)], np.int64)
        )
        tokens = _in_order([token for source in set(positional_sources(node)) for token in index(source)])
        positions = [token.position for token in tokens]
        for start, end in zip(found.starts.tolist(), found.ends.tolist(), strict=True):
            if run := tokens[bisect_left(positions, start) : bisect_right(positions, end)]:
                yield run


def _stretches(node: Span | Intervals, places: Places) -> Stretches:
    return find_spans(node, places) if isinstance(node, Span) else find_intervals(node.source, places)


def _slots(node: Phrase | PhrasePrefix) -> list[list[Query]]:
    slots: list[list[Query]] = [[Term(node.field, text) for text in slot] for slot in node.slots]
    if isinstance(node, PhrasePrefix):
        slots[-1] = [Prefix(node.field, text) for text in node.slots[-1]]
    return slots


def _in_order(tokens: list[Token]) -> list[Token]:
    return sorted(tokens, key=lambda token: (token.position, token.start))


def _windows(slots: list[list[Token]], positions: Sequence[int]) -> Iterator[_Window]:
    """Hold one token of each slot, and keep replacing the one that lags furthest behind its place."""
    held = [0] * len(slots)
    while all(at < len(slot) for at, slot in zip(held, slots, strict=True)):
        tokens = [slot[at] for at, slot in zip(held, slots, strict=True)]
        shifts = [token.position - position for token, position in zip(tokens, positions, strict=True)]
        lasts = {id(token): slot for slot, token in enumerate(tokens)}
        twice = [lasts[id(token)] for slot, token in enumerate(tokens) if lasts[id(token)] != slot]
        moving = twice[0] if twice else shifts.index(min(shifts))
        held[moving] += 1
        if not twice:
            width = max(shifts) - shifts.pop(moving)
            following = slots[moving][held[moving] : held[moving] + 1]
            tighter = following and shifts and following[0].position - positions[moving] <= min(shifts)
            yield _Window(tokens, width, not tighter)


def _occurrences(node: Phrase | PhrasePrefix, index: Index, leeway: Leeway) -> Iterator[list[Token]]:
    slots = [_in_order([token for source in slot for token in index(source)]) for slot in _slots(node)]
    if node.slop and leeway == "any order":
        reach = node.slop + node.positions[-1] - node.positions[0]
        return (_in_order(w.tokens) for w in _windows(slots, [0] * len(slots)) if w.width <= reach)
    runs = (w.tokens for w in _windows(slots, node.positions) if w.width <= node.slop and w.tightest)
    return (_in_order(run) for run in runs if leeway != "in order" or run == _in_order(run))
