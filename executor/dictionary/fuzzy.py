"""The terms within two edits of a text.

The walk simulates the Levenshtein automaton with one small bitset for each number of edits, so nothing
is built for a query. After d characters of a term, bit b of level e says that they are within e edits
of the text's first `d + b - REACH` characters.
"""

import numpy as np

from esplan.executor.dictionary.seeking import PAST_ALL, decode, shared_bytes, skip
from esplan.runtime.arrays import I32, I64, U8, U64
from esplan.runtime.kernel import kernel, launch
from esplan.storage.terms import Terms

REACH = 2  # the most edits that Lucene allows
BAND = 2 * REACH + 1
MATCHES, OFFSET, STEP_SIZE = 3, 4, 5  # A step of the path: three levels, then these two.
PADDING = [-1] * BAND
STEPS_BY_EDITS = (200, 50_000, 1_000_000)  # Roughly, for a large dictionary.


def within_edits(
    terms: Terms, text: str, max_edits: int, prefix_length: int = 0, transpositions: bool = True
) -> tuple[I32, U8]:
    """The ordinals, ascending, of the terms near `text`, and their distances. Requires max_edits <= 2."""
    prefix, rest = text[:prefix_length].encode(), text[prefix_length:]
    low, high = terms.prefixed(prefix)
    codes = np.array([*PADDING[:REACH], *map(ord, rest), *PADDING], np.int64)
    path = np.zeros((len(rest) + BAND) * STEP_SIZE, np.int64)
    path[STEP_SIZE + OFFSET] = len(prefix)
    found, edits = np.empty(high - low, np.int32), np.empty(high - low, np.uint8)
    walk = launch(_near_terms, min((high - low) * 10, STEPS_BY_EDITS[max_edits]))
    dictionary = terms.blob, terms.starts[low : high + 1], terms.prefixes[low:high]
    count = walk(*dictionary, codes, max_edits, -1 if transpositions else 0, path, found, edits)
    return found[:count] + np.int32(low), edits[:count]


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
def _next_live_code(codes: I64, path: I64, depth: int, code: int, max_edits: int, swaps: int) -> int:
    """The least character from `code` on that may keep the walk alive."""
    here = (depth + 1) * STEP_SIZE
    wanted = path[here + max_edits]
    if max_edits:
        if path[here + max_edits - 1]:
            return code
        wanted |= (path[here - STEP_SIZE + max_edits - 1] & path[here + MATCHES] >> 1 & swaps) >> 1
    least = PAST_ALL
    for bit in range(BAND):
        candidate = int(codes[depth + bit])
        least = min(least, candidate if wanted >> bit & 1 and candidate >= code else PAST_ALL)
    return least


@kernel(inline=True)
def _distance(codes: I64, path: I64, depth: int) -> int:
    """The edits between the whole text and the term that ends at `depth`, or more than REACH."""
    bit = len(codes) - BAND - depth
    edits = 0
    while edits <= REACH and not (0 <= bit < BAND and path[(depth + 1) * STEP_SIZE + edits] >> bit & 1):
        edits += 1
    return edits


@kernel
def _near_terms(
    blob: U8,
    starts: I64,
    prefixes: U64,
    codes: I64,
    max_edits: int,
    swaps: int,
    path: I64,
    found: I32,
    distances: U8,
) -> int:
    """`path` starts with an empty step, so that each real one has another before it."""
    for edits in range(REACH + 1):
        path[STEP_SIZE + edits] = ((2 << edits) - 1) << REACH & _inside_text(codes, 0)
    count, term, depth = 0, 0, 0
    while term < len(starts) - 1:
        begin, end = int(starts[term]), int(starts[term + 1])
        at = begin + int(path[(depth + 1) * STEP_SIZE + OFFSET])
        following = term + 1
        while at < end:
            code, after = decode(blob, at, end)
            live_code = _next_live_code(codes, path, depth, code, max_edits, swaps)
            if live_code != code:
                following = skip(blob, starts, prefixes, term, at - begin, live_code)
                break
            _advance(codes, path, depth, code, swaps)
            depth, at = depth + 1, after
            path[(depth + 1) * STEP_SIZE + OFFSET] = at - begin
        if at == end and _distance(codes, path, depth) <= max_edits:
            found[count], distances[count] = term, _distance(codes, path, depth)
            count += 1
        if following < len(starts) - 1:
            same = shared_bytes(blob, starts, term, following, at - begin)
            while path[(depth + 1) * STEP_SIZE + OFFSET] > same:
                depth -= 1
        term = following
    return count
