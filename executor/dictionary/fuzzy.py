"""The terms within two edits of a text.

The walk simulates the Levenshtein automaton with one small bitset for each number of edits, so nothing
is built for a query. After d characters of a term, bit b of level e says that they are within e edits
of the text's first `d + b - REACH` characters.
"""

import numpy as np

from esplan.executor.dictionary.seeking import decode
from esplan.executor.dictionary.trie import Trie, trie_of
from esplan.runtime.arrays import I32, I64, U8
from esplan.runtime.kernel import kernel, launch
from esplan.storage.terms import Terms

REACH = 2  # the most edits that Lucene allows
BAND = 2 * REACH + 1
PADDING = [-1] * BAND
STEPS_BY_EDITS = (200, 20_000, 500_000)  # Roughly, for a large dictionary.

# A step of the path holds its three levels, and then these.
MATCHES = 3  # the bits of the band where the text has the step's character
WANTED = 4  # a bit, by its code modulo 32, for each next character that may keep the walk alive
NEXT_CHILD, LAST_CHILD = 5, 6
STEP_SIZE = 7


def within_edits(
    terms: Terms, text: str, max_edits: int, prefix_length: int = 0, transpositions: bool = True
) -> tuple[I32, U8]:
    """The ordinals, ascending, of the terms near `text`, and their distances. Requires max_edits <= 2."""
    prefix, rest = text[:prefix_length], text[prefix_length:]
    low, high = terms.prefixed(prefix.encode())
    found, edits = np.empty(high - low, np.int32), np.empty(high - low, np.uint8)
    if low == high:
        return found, edits
    trie = trie_of(terms)
    codes = np.array([*PADDING[:REACH], *map(ord, rest), *PADDING], np.int64)
    path = np.zeros((len(rest) + BAND) * STEP_SIZE, np.int64)
    start = trie.descend(prefix), len(prefix.encode())
    walk = launch(_near_terms, min((high - low) * 10, STEPS_BY_EDITS[max_edits]))
    count = walk(
        terms.blob, terms.starts, trie, *start, codes, max_edits, -transpositions, path, found, edits
    )
    return found[:count], edits[:count]


@kernel(inline=True)
def _inside_text(codes: I64, depth: int) -> int:
    """The bits of the band that do not lie past the text's end."""
    bits = len(codes) - BAND - depth + 1
    return (1 << max(0, min(bits, BAND))) - 1


@kernel(inline=True)
def _advance(codes: I64, path: I64, depth: int, code: int, swaps: int) -> None:
    """Write the step that follows the one at `depth` when the term's next character is `code`."""
    before, here, after = depth * STEP_SIZE, (depth + 1) * STEP_SIZE, (depth + 2) * STEP_SIZE
    matches = 0
    for bit in range(BAND):
        matches |= int(codes[depth + bit] == code) << bit
    swapped = matches << 1 & path[here + MATCHES] >> 1 & swaps
    inside = _inside_text(codes, depth + 1)
    level = path[here] & matches
    path[after] = level
    for edits in range(1, REACH + 1):
        fewer = path[here + edits - 1]
        edited = fewer | fewer >> 1 | level << 1 | path[before + edits - 1] & swapped
        level = (path[here + edits] & matches | edited) & inside
        path[after + edits] = level
    path[after + MATCHES] = matches


@kernel(inline=True)
def _wanted_next(codes: I64, path: I64, depth: int, max_edits: int, swaps: int) -> int:
    here = (depth + 1) * STEP_SIZE
    places = path[here + max_edits]
    if max_edits:
        if path[here + max_edits - 1]:
            return -1
        places |= (path[here - STEP_SIZE + max_edits - 1] & path[here + MATCHES] >> 1 & swaps) >> 1
    wanted = 0
    for bit in range(BAND):
        wanted |= (places >> bit & 1) << (codes[depth + bit] & 31)
    return wanted


@kernel(inline=True)
def _distance(codes: I64, path: I64, depth: int) -> int:
    """The edits between the whole text and the term that ends at `depth`, or more than REACH."""
    bit = len(codes) - BAND - depth
    edits = 0
    while edits <= REACH and not (0 <= bit < BAND and path[(depth + 1) * STEP_SIZE + edits] >> bit & 1):
        edits += 1
    return edits


@kernel(inline=True)
def _distance_after(
    blob: U8, at: int, end: int, codes: I64, path: I64, depth: int, max_edits: int, swaps: int
) -> int:
    """As `_distance`, for a term that goes on with the bytes from `at` to `end`."""
    while at < end:
        code, at = decode(blob, at, end)
        _advance(codes, path, depth, code, swaps)
        depth += 1
        if not path[(depth + 1) * STEP_SIZE + max_edits]:
            return REACH + 1
    return _distance(codes, path, depth)


@kernel(inline=True)
def _enter_next_child(trie: Trie, codes: I64, path: I64, depth: int, max_edits: int, swaps: int) -> int:
    """Write the step into the next child that keeps the walk alive, and return that child, or -1."""
    here = (depth + 1) * STEP_SIZE
    wanted, shortest = path[here + WANTED], len(codes) - REACH - BAND - max_edits
    for child in range(path[here + NEXT_CHILD], path[here + LAST_CHILD] + 1):
        code = int(trie.labels[child])
        if wanted >> (code & 31) & 1 and trie.longest[child] >= shortest:
            _advance(codes, path, depth, code, swaps)
            if path[here + STEP_SIZE + max_edits]:
                path[here + NEXT_CHILD] = child + 1
                return child
    return -1


@kernel
def _near_terms(
    blob: U8,
    starts: I64,
    trie: Trie,
    node: int,
    skipped: int,
    codes: I64,
    max_edits: int,
    swaps: int,
    path: I64,
    found: I32,
    distances: U8,
) -> int:
    """Walk from `node`, past the first `skipped` bytes of its terms. `path` starts with an empty step."""
    for edits in range(REACH + 1):
        path[STEP_SIZE + edits] = ((2 << edits) - 1) << REACH & _inside_text(codes, 0)
    count, depth = 0, 0
    while depth >= 0:
        first, end = int(trie.children[node]), int(trie.children[node + 1])
        if first == end or _distance(codes, path, depth) <= max_edits:
            term = int(trie.first_terms[node])
            at, stop = int(starts[term]) + max(int(trie.offsets[node]), skipped), int(starts[term + 1])
            if first == end or at == stop:
                edits = _distance_after(blob, at, stop, codes, path, depth, max_edits, swaps)
                if edits <= max_edits:
                    found[count], distances[count] = term, edits
                    count += 1
        here = (depth + 1) * STEP_SIZE
        path[here + NEXT_CHILD], path[here + LAST_CHILD] = first, end - 1
        path[here + WANTED] = _wanted_next(codes, path, depth, max_edits, swaps)
        node = -1
        while node < 0 and depth >= 0:
            node = _enter_next_child(trie, codes, path, depth, max_edits, swaps)
            depth += 1 if node >= 0 else -1
    return count
