"""MAXSCORE: ruling out rows by an upper bound on their score, before the program scores the rest.

Any plan's score is at most a constant plus the sum of some weighted term scores, so one method prunes
them all, and it only has to be generous, never exact.
"""

import numpy as np

from esplan.executor.core import layout
from esplan.executor.core.layout import ABSENT, Factors, Memory, Program, Scratch
from esplan.executor.core.postings import OFFSET_MASK, TermWindow, open_window, posting_score
from esplan.planner.strategy import BOUND_FIRST
from esplan.runtime.arrays import F32, F64, I32, U64
from esplan.runtime.bitsets import ONE, WINDOW_SHIFT, WINDOW_WORDS, clear_bits, has_bit, list_bits, set_bit
from esplan.runtime.intrinsics import prefetch, trailing_zeros, widen
from esplan.runtime.kernel import kernel

SLACK = 1e-5  # Of the greatest possible score: far more than float32 rounding can add to a bound.
TOUCHED = np.float32(1e-30)  # Keeps a candidate's partial score above 0, which means "not a candidate".
NOTHING = np.float32(0)


@kernel
def bound_windows(memory: Memory, program: Program, scratch: Scratch, ceilings: F64) -> None:
    """For each window, the most that a row can score without the bounding terms, and with them."""
    floors = scratch.floors
    floors[:] = 0
    for at in range(len(program.steps)):
        step = program.steps[at]
        if step["op"] == layout.GIVEN_SCORES and step["scored"]:
            ceilings[:] = 0
            for entry in range(step["a"], step["b"]):
                window = int(program.given_rows[entry]) >> WINDOW_SHIFT
                ceilings[window] = max(ceilings[window], np.float64(program.given_scores[entry]))
            for window in range(len(floors)):
                floors[window] += ceilings[window] * step["x"]
    weights = 0.0
    for index in program.bounding:
        weights += program.terms[index]["bound_weight"]
        _bound_term(memory, program, scratch, int(index))
    for window in range(len(floors)):
        inexact = floors[window] + weights
        # A constant score is bounded exactly, so that the first k matches end the search.
        floors[window] += program.constant + (SLACK * (inexact + program.constant) if inexact else 0.0)
        ceilings[window] = floors[window]
        for index in program.bounding:
            ceilings[window] += scratch.bounds[index, window]


@kernel(inline=True)
def _bound_term(memory: Memory, program: Program, scratch: Scratch, index: int) -> None:
    term, bounds = program.terms[index], scratch.bounds[index]
    weight = np.float32(term["bound_weight"])
    if term["window_docs"] == ABSENT:
        # A rare term has no stored bounds. In one loop over its postings, the reads of norms overlap.
        whole, docs = open_window(memory, program, scratch, index, 0), memory.i32[term["docs"] :]
        is_scored = program.tactic == BOUND_FIRST and term["freqs"] != ABSENT and term["norms"] != ABSENT
        bounds[:] = 0
        for entry in range(term["count"]):
            row = int(docs[entry])
            score = posting_score(memory, whole, weight, entry, row) if is_scored else weight
            bounds[row >> WINDOW_SHIFT] = max(bounds[row >> WINDOW_SHIFT], score)
    elif term["window_damping"] == ABSENT:
        bounds[:] = weight
    else:
        # How far a stored damping may shrink under the query's statistics: the least ratio of its two parts.
        scale = min(term["fixed_ratio"], term["length_ratio"] * term["average_length"])
        for window in range(len(bounds)):
            damping = np.float64(memory.f32[term["window_damping"] + window])
            bounds[window] = weight / (1 + scale * damping) if damping < np.inf else 0


@kernel(inline=True)
def factor_of(memory: Memory, factors: Factors, row: int) -> np.float32:
    at = factors.ords + row
    return np.float32(
        factors.by_ordinal[widen(memory.u8[at]) if factors.size == 1 else widen(memory.u16[at])]
    )


@kernel(inline=True)
def look_ahead(memory: Memory, program: Program, scratch: Scratch, window: int) -> None:
    """Start loading a window's postings. Visited out of order, they are never in the processor's cache."""
    for index in program.bounding:
        term = program.terms[index]
        if term["dense_bits"] == ABSENT:
            first = scratch.first_posting[index, window]
            prefetch(memory.i32, term["docs"] + first)
            prefetch(memory.u8, term["freqs"] + first)
        else:
            prefetch(memory.u64, term["dense_bits"] + window * WINDOW_WORDS)
            prefetch(memory.u8, term["freqs"] + (window << WINDOW_SHIFT))
        prefetch(memory.u8, term["norms"] + (window << WINDOW_SHIFT))


@kernel(inline=True)
def narrow(
    memory: Memory,
    program: Program,
    scratch: Scratch,
    factors: Factors,
    window: int,
    needed: float,
    few: bool,
) -> int:
    """Leave in the INPUT slot the rows whose bounding terms can score `needed`, and count them.

    The commonest terms, as long as they cannot reach it together, only add to the rows that the rarer
    ones bring up. If the slot has `few` rows, those are the candidates from the start.
    """
    mask, rows, partial = scratch.bits[layout.INPUT], scratch.rows, scratch.partial
    common, unseen = 0, 0.0
    for index in program.bounding:
        if not few and unseen + scratch.bounds[index, window] >= needed:
            break
        common, unseen = common + 1, unseen + np.float64(scratch.bounds[index, window])
    count = list_bits(mask, 0, rows) if few else 0
    for candidate in range(count):
        partial[rows[candidate]] = TOUCHED
    for rank in range(len(program.bounding) - 1, -1, -1):
        index = int(program.bounding[rank])
        if scratch.bounds[index, window] == 0:
            continue
        part = open_window(memory, program, scratch, index, window)
        if rank >= common:
            count = _bring_up(memory, part, mask, rows, count, partial)
            continue
        count = _keep_hopeful(rows, count, partial, np.float32(needed - unseen))
        if count == 0:
            break
        _add_to(memory, part, rows[:count], partial)
        unseen -= np.float64(scratch.bounds[index, window])
    count = _keep_hopeful(rows, count, partial, np.float32(needed))
    if len(factors.by_ordinal):
        count = _keep_weighty(memory, factors, window, scratch, count, needed)
    clear_bits(mask)
    for candidate in range(count):
        set_bit(mask, int(rows[candidate]))
        partial[rows[candidate]] = NOTHING
    return count


@kernel(inline=True)
def _bring_up(memory: Memory, part: TermWindow, mask: U64, rows: I32, count: int, partial: F32) -> int:
    """Score all of a term's rows, and make candidates of them."""
    weight = np.float32(part.record[0]["bound_weight"])
    for entry in range(len(part.docs)):
        offset = int(part.docs[entry]) & OFFSET_MASK
        if has_bit(mask, offset):
            rows[count] = offset
            count += int(partial[offset] == 0)
            partial[offset] += posting_score(memory, part, weight, entry, offset) + TOUCHED
    for word in range(len(mask) if len(part.bits) else 0):
        bits = part.bits[word] & mask[word]
        while bits:
            offset = (word << 6 | trailing_zeros(bits)) & OFFSET_MASK
            rows[count] = offset
            count += int(partial[offset] == 0)
            partial[offset] += posting_score(memory, part, weight, offset, offset) + TOUCHED
            bits &= bits - ONE
    return count


@kernel(inline=True)
def _add_to(memory: Memory, part: TermWindow, rows: I32, partial: F32) -> None:
    """Add a term's scores to the candidates."""
    weight = np.float32(part.record[0]["bound_weight"])
    for entry in range(len(part.docs)):
        offset = int(part.docs[entry]) & OFFSET_MASK
        if partial[offset] > 0:
            partial[offset] += posting_score(memory, part, weight, entry, offset)
    for candidate in range(len(rows) if len(part.bits) else 0):
        offset = int(rows[candidate]) & OFFSET_MASK
        score = posting_score(memory, part, weight, offset, offset)
        partial[offset] += score if part.freqs[offset] else NOTHING


@kernel(inline=True)
def _keep_hopeful(rows: I32, count: int, partial: F32, needed: np.float32) -> int:
    kept = 0
    for candidate in range(count):
        offset = int(rows[candidate]) & OFFSET_MASK
        hopeful = partial[offset] >= needed
        partial[offset] = partial[offset] if hopeful else NOTHING
        rows[kept] = offset
        kept += int(hopeful)
    return kept


@kernel(inline=True)
def _keep_weighty(
    memory: Memory, factors: Factors, window: int, scratch: Scratch, count: int, needed: float
) -> int:
    """`needed` holds for the window's greatest factor. A row with a smaller one needs more."""
    rows, partial, floor, kept = scratch.rows, scratch.partial, scratch.floors[window], 0
    bar = (needed + floor) * np.float64(factors.by_window[window])
    for candidate in range(count):
        offset = int(rows[candidate]) & OFFSET_MASK
        factor = factor_of(memory, factors, window << WINDOW_SHIFT | offset)
        hopeful = (np.float64(partial[offset]) + floor) * np.float64(factor) >= bar
        partial[offset] = partial[offset] if hopeful else NOTHING
        rows[kept] = offset
        kept += int(hopeful)
    return kept
