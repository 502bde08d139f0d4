"""The window kernel's entry: one call runs a program over any number of segments."""

from typing import NamedTuple

import numpy as np

from esplan.executor.core import layout
from esplan.executor.core.evaluate import evaluate
from esplan.executor.core.layout import (
    ABSENT,
    INPUT,
    PLACE_WORDS,
    RESULT,
    TERM_WORDS,
    Factors,
    Memory,
    Program,
    Scratch,
    memory_of,
)
from esplan.executor.core.phrases import CURSOR_WIDTH
from esplan.executor.core.postings import find_windows
from esplan.executor.core.pruning import bound_windows, factor_of, look_ahead, narrow
from esplan.planner.strategy import BOUND_FIRST, MATCH_FIRST, SCORE_ALL
from esplan.runtime.arrays import F32, F64, I32, I64, U64, Array
from esplan.runtime.bitsets import WINDOW, WINDOW_SHIFT, WINDOW_WORDS, copy_bits, count_bits, list_bits
from esplan.runtime.intrinsics import bits_float, float_bits
from esplan.runtime.kernel import kernel

LAST_DOC = (1 << 31) - 1
NO_HIT = -1  # Below every key.
NO_LIMIT = (1 << 63) - 1
FEW_ROWS = 64  # It is cheaper to probe this many known matches than to score a term's postings.


class Job(NamedTuple):
    """What to do with the matches. An output that is not wanted is empty."""

    first: int
    end: int
    """The segments to search. `within` and `bits` hold the bitsets of these, end to end."""
    within: U64
    count_up_to: int
    """Counting stops once it has passed this."""
    heap: I64
    """The best keys so far, the least first. With `rows`, it stays as it is, and only sets the bar."""
    after: int
    """Only keys below this one are hits."""
    bits: U64
    rows: I32
    scores: F32
    factors: Factors
    """These three are for a job of one segment."""
    profile: I64


class Turn(NamedTuple):
    """One segment's part of a job."""

    base: int
    first_word: int
    count_up_to: int


@kernel(inline=True)
def hit_key(score: np.float32, doc: int) -> int:
    """One integer that is greater for the better hit: the higher score, and then the earlier document."""
    return max(float_bits(score), 0) << 32 | (LAST_DOC - doc)


@kernel(allocates=True)
def run_program(segments: Array, program: Program, job: Job) -> tuple[int, int, int, int]:
    """Returns the matches counted, the rows written, the windows entered and the rows scored."""
    counted, written, entered, scored, first_word = 0, 0, 0, 0, 0
    for number in range(job.first, job.end):
        segment = segments[number]
        _move_to(program, number, len(segments), number - job.first)
        windows = (int(segment["row_count"]) + WINDOW - 1) >> WINDOW_SHIFT
        scratch = _new_scratch(program, windows, int(segment["row_count"]), job.profile)
        ceilings, queue = np.empty(windows, np.float64), np.empty(windows, np.int64)
        turn = Turn(int(segment["base"]), first_word, job.count_up_to - counted)
        found = _visit_windows(memory_of(segment), program, job, turn, scratch, ceilings, queue)
        counted, written = counted + found[0], found[1]
        entered, scored = entered + found[2], scored + found[3]
        first_word += windows * WINDOW_WORDS
    return counted, written, entered, scored


@kernel
def _move_to(program: Program, segment: int, segment_count: int, variant: int) -> None:
    for at in range(len(program.steps)):
        if program.steps[at]["variant"] != ABSENT:
            program.steps[at] = program.variants[program.steps[at]["variant"] + variant]
    words = program.terms.view(np.int64)
    for index in range(len(program.terms)):
        place = program.places[(index * segment_count + segment) * PLACE_WORDS :]
        for word in range(PLACE_WORDS):
            words[index * TERM_WORDS + word] = place[word]


@kernel(allocates=True, inline=True)
def _new_scratch(program: Program, windows: int, row_count: int, profile: I64) -> Scratch:
    words = min((row_count + 63) >> 6, WINDOW_WORDS)
    slots, terms, width = program.slot_count, len(program.terms), words * 64
    phrase_terms, phrase_positions = _phrase_needs(program)
    return Scratch(
        np.empty((slots, words), np.uint64),
        np.empty((slots, width), np.float32),
        np.empty((slots, width), np.float64),
        np.empty((slots, width), np.int32),
        np.empty((terms, windows + 1), np.int64),
        np.empty((terms, windows), np.float32),
        np.empty(windows, np.float64),
        np.empty(width + 1, np.int32),
        np.zeros(width, np.float32),
        np.empty((phrase_terms, width, 2), np.int64),
        np.empty(phrase_positions, np.int32),
        np.empty((phrase_terms, CURSOR_WIDTH), np.int64),
        profile,
    )


@kernel
def _phrase_needs(program: Program) -> tuple[int, int]:
    most_terms, positions = 0, 0
    for at in range(len(program.steps)):
        step = program.steps[at]
        if step["op"] == layout.PHRASE:
            most_terms = max(most_terms, int(step["b"] - step["a"]))
            for index in range(step["a"], step["b"]):
                positions += int(program.terms[index]["most_positions"])
    return most_terms, positions


@kernel(inline=True)
def _queue_windows(
    memory: Memory, program: Program, job: Job, base: int, scratch: Scratch, ceilings: F64, queue: I64
) -> bool:
    """Give each window the negated key of its best possible hit. Returns whether they form a heap.

    Then the most promising windows come first, since their hits rule out the most.
    """
    wants_scores = len(job.heap) > 0
    ranks = wants_scores and len(job.rows) == 0 and len(queue) > 1
    best_first = ranks and program.tactic == BOUND_FIRST
    if program.tactic != SCORE_ALL and (ranks or (wants_scores and job.heap[0] != NO_HIT)):
        bound_windows(memory, program, scratch, ceilings)
    else:
        scratch.floors[:], ceilings[:] = np.inf, np.inf
    for window in range(len(queue) - 1, -1, -1):
        ceiling = np.float32(ceilings[window] * _greatest_factor(job, window))
        queue[window] = -hit_key(ceiling, base + (window << WINDOW_SHIFT))
        if best_first:
            _sift_down(queue, window)
    return best_first


@kernel(inline=True)
def _greatest_factor(job: Job, window: int) -> np.float64:
    return np.float64(job.factors.by_window[window]) if len(job.factors.by_window) else np.float64(1)


@kernel(inline=True)
def _window_of(base: int, key: int) -> int:
    return (LAST_DOC - (key & LAST_DOC) - base) >> WINDOW_SHIFT


@kernel
def _visit_windows(
    memory: Memory, program: Program, job: Job, turn: Turn, scratch: Scratch, ceilings: F64, queue: I64
) -> tuple[int, int, int, int]:
    for index in range(len(program.terms)):
        find_windows(memory, program.terms[index], scratch.first_posting[index])
    wants_scores, matches_first = len(job.heap) > 0, program.tactic == MATCH_FIRST
    best_first = _queue_windows(memory, program, job, turn.base, scratch, ceilings, queue)
    counted, written, entered, scored = 0, 0, 0, 0
    for taken in range(len(queue)):
        best_key = -int(_pop(queue[: len(queue) - taken]) if best_first else queue[taken])
        window = _window_of(turn.base, best_key)
        word = turn.first_word + window * WINDOW_WORDS
        counting, competing = counted <= turn.count_up_to, wants_scores and best_key > job.heap[0]
        if not (counting or competing) and (best_first or not wants_scores):
            break
        if not (counting or competing) or not copy_bits(job.within[word:], scratch.bits[INPUT]):
            continue
        entered, matches, needed = entered + 1, WINDOW, 0.0
        if best_first:
            look_ahead(memory, program, scratch, _window_of(turn.base, -int(queue[0])))
        if competing:
            bar = np.float64(bits_float(max(int(job.heap[0]), 0) >> 32))
            needed = bar / _greatest_factor(job, window) - scratch.floors[window]
        matched = counting or matches_first
        has_scores = matched and competing and needed <= 0 and not matches_first
        if matched:
            evaluate(memory, program, scratch, window, has_scores)
            matches = count_bits(scratch.bits[RESULT])
        if counting:
            counted += matches
            if len(job.bits):
                copy_bits(scratch.bits[RESULT], job.bits[word:][: scratch.bits.shape[1]])
        if not competing or matches == 0:
            continue
        if not has_scores:
            if matched:
                copy_bits(scratch.bits[RESULT], scratch.bits[INPUT])
            few = matches <= FEW_ROWS
            if needed > 0 and narrow(memory, program, scratch, job.factors, window, needed, few) == 0:
                continue
            evaluate(memory, program, scratch, window, True)
        rows = scratch.rows[: list_bits(scratch.bits[RESULT], 0, scratch.rows)]
        first_row = window << WINDOW_SHIFT
        written = _collect(memory, job, turn.base, first_row, rows, scratch.scores[RESULT], written)
        scored += len(rows)
    return counted, written, entered, scored


@kernel(inline=True)
def _collect(
    memory: Memory, job: Job, base: int, first_row: int, offsets: I32, scores: F32, written: int
) -> int:
    for candidate in range(len(offsets)):
        offset = int(offsets[candidate])
        if len(job.factors.by_ordinal):
            scores[offset] *= factor_of(memory, job.factors, first_row + offset)
        key = hit_key(scores[offset], base + first_row + offset)
        if not job.heap[0] < key < job.after:
            continue
        if len(job.rows):
            job.rows[written], job.scores[written] = first_row + offset, scores[offset]
            written += 1
        else:
            job.heap[0] = key
            _sift_down(job.heap, 0)
    return written


@kernel
def _sift_down(heap: I64, at: int) -> None:
    key = heap[at]
    while 2 * at + 1 < len(heap):
        child = 2 * at + 1
        child += int(child + 1 < len(heap) and heap[child + 1] < heap[child])
        if heap[child] >= key:
            break
        heap[at], at = heap[child], child
    heap[at] = key


@kernel(inline=True)
def _pop(heap: I64) -> int:
    least = int(heap[0])
    heap[0] = heap[len(heap) - 1]
    _sift_down(heap, 0)
    return least
