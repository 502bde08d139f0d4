"""The terms that an automaton accepts."""

import numpy as np

from esplan.executor.dictionary.seeking import PAST_ALL, decode, shared_bytes, skip
from esplan.grammar.automata.automaton import ACCEPTS, ACCEPTS_ANY_SUFFIX, DEAD, Automaton
from esplan.runtime.arrays import I32, I64, U8, U64
from esplan.runtime.kernel import kernel, launch
from esplan.storage.terms import Terms

REMEMBERED = 64  # How deep into a term the walk keeps its states for the next term.


def matching_ordinals(automaton: Automaton, terms: Terms) -> I32:
    """The ordinals, ascending, of the terms that `automaton` accepts."""
    found = np.empty(len(terms), np.int32)
    path = np.zeros((2, REMEMBERED + 1), np.int64)
    walk = launch(_accepted_terms, len(terms) * 4)
    return found[: walk(terms.blob, terms.starts, terms.prefixes, *automaton.arrays, path[0], path[1], found)]


@kernel(inline=True)
def _class_of(class_starts: I32, code: int) -> int:
    low, high = 0, len(class_starts)
    while high - low > 1:
        middle = (low + high) >> 1
        if class_starts[middle] <= code:
            low = middle
        else:
            high = middle
    return low


@kernel(inline=True)
def _next_live_code(class_starts: I32, moves: I32, state: int, after_class: int) -> int:
    for index in range(after_class + 1, len(class_starts)):
        if moves[state * len(class_starts) + index] != DEAD:
            return int(class_starts[index])
    return PAST_ALL


@kernel
def _accepted_terms(
    blob: U8,
    starts: I64,
    prefixes: U64,
    class_starts: I32,
    ascii_classes: I32,
    moves: I32,
    verdicts: U8,
    states: I64,
    offsets: I64,
    found: I32,
) -> int:
    """`states[d]` and `offsets[d]` say where the walk stood after d characters of the last term."""
    count, term, depth = 0, 0, 0
    while term < len(starts) - 1:
        begin, end = int(starts[term]), int(starts[term + 1])
        state, at = int(states[depth]), begin + int(offsets[depth])
        following = term + 1
        while at < end and verdicts[state] != ACCEPTS_ANY_SUFFIX:
            code, after = decode(blob, at, end)
            index = int(ascii_classes[code]) if code < len(ascii_classes) else _class_of(class_starts, code)
            target = int(moves[state * len(class_starts) + index])
            if target == DEAD:
                live_code = _next_live_code(class_starts, moves, state, index)
                following = skip(blob, starts, prefixes, term, at - begin, live_code)
                break
            state, at = target, after
            if depth < REMEMBERED:
                depth += 1
                states[depth], offsets[depth] = state, at - begin
        if verdicts[state] == ACCEPTS_ANY_SUFFIX:
            following = skip(blob, starts, prefixes, term, at - begin, PAST_ALL)
        if verdicts[state] == ACCEPTS_ANY_SUFFIX or (at == end and verdicts[state] == ACCEPTS):
            for accepted in range(term, following):
                found[count] = accepted
                count += 1
        if following < len(starts) - 1:
            same = shared_bytes(blob, starts, term, following, int(offsets[depth]))
            while offsets[depth] > same:
                depth -= 1
        term = following
    return count
