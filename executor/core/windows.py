"""The window kernel's entry: one call runs a program over a segment."""

from typing import NamedTuple

import numpy as np

from esplan.executor.core import layout
from esplan.executor.core.evaluate import evaluate
from esplan.executor.core.layout import INPUT, RESULT, Factors, Memory, Program, Scratch
from esplan.executor.core.phrases import CURSOR_WIDTH
from esplan.executor.core.postings import find_windows
from esplan.executor.core.pruning import bound_windows, factor_of, look_ahead, narrow
from esplan.runtime.arrays import F32, F64, I32, I64, U64
from esplan.runtime.bitsets import WINDOW, WINDOW_SHIFT, WINDOW_WORDS, copy_bits, count_bits, list_bits
from esplan.runtime.intrinsics import bits_float, float_bits
from esplan.runtime.kernel import kernel

LAST_DOC = (1 << 31) - 1
NO_HIT = -1  # Below every key.
NO_LIMIT = (1 << 63) - 1
FEW_ROWS = 64  # It is cheaper to probe this many known matches than to score a term's postings.


class Job(NamedTuple):
    """What to do with the matches. An output that is not wanted is empty."""

    row_count: int
    base: int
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
    profile: I64


@kernel(inline=True)
def hit_key(score: np.float32, doc: int) -> int:
    """One integer that is greater for the better hit: the higher score, and then the earlier document."""
    return max(float_bits(score), 0) << 32 | (LAST_DOC - doc)


@kernel(allocates=True)
def run_program(memory: Memory, program: Program, job: Job) -> tuple[int, int, int, int]:
    """Returns the matches counted, the rows written, the windows entered and the rows scored."""
    windows = (job.row_count + WINDOW - 1) >> WINDOW_SHIFT
    words = min((job.row_count + 63) >> 6, WINDOW_WORDS)
    slots, terms, width = program.slot_count, len(program.terms), words * 64
    phrase_terms, phrase_positions = _phrase_needs(program)
    scratch = Scratch(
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
        job.profile,
    )
    ceilings, queue = np.empty(windows, np.float64), np.empty(windows, np.int64)
    return _visit_windows(memory, program, job, scratch, ceilings, queue)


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
    memory: Memory, program: Program, job: Job, scratch: Scratch, ceilings: F64, queue: I64
) -> bool:
    """Give each window the negated key of its best possible hit. Returns whether they form a heap.

    Then the most promising windows come first, since their hits rule out the most.
    """
    wants_scores = len(job.heap) > 0
    best_first = wants_scores and len(job.rows) == 0 and len(queue) > 1
    if best_first or (wants_scores and job.heap[0] != NO_HIT):
        bound_windows(memory, program, scratch, ceilings)
    else:
        scratch.floors[:], ceilings[:] = np.inf, np.inf
    for window in range(len(queue) - 1, -1, -1):
        ceiling = np.float32(ceilings[window] * _greatest_factor(job, window))
        queue[window] = -hit_key(ceiling, job.base + (window << WINDOW_SHIFT))
        if best_first:
            _sift_down(queue, window)
    return best_first


@kernel(inline=True)
def _greatest_factor(job: Job, window: int) -> np.float64:
    return np.float64(job.factors.by_window[window]) if len(job.factors.by_window) else np.float64(1)


@kernel(inline=True)
def _window_of(job: Job, key: int) -> int:
    return (LAST_DOC - (key & LAST_DOC) - job.base) >> WINDOW_SHIFT


@kernel
def _visit_windows(
    memory: Memory, program: Program, job: Job, scratch: Scratch, ceilings: F64, queue: I64
) -> tuple[int, int, int, int]:
    for index in range(len(program.terms)):
        find_windows(memory, program.terms[index], scratch.first_posting[index])
    wants_scores = len(job.heap) > 0
    best_first = _queue_windows(memory, program, job, scratch, ceilings, queue)
    counted, written, entered, scored = 0, 0, 0, 0
    for turn in range(len(queue)):
        best_key = -int(_pop(queue[: len(queue) - turn]) if best_first else queue[turn])
        window = _window_of(job, best_key)
        counting, competing = counted <= job.count_up_to, wants_scores and best_key > job.heap[0]
        if not (counting or competing) and (best_first or not wants_scores):
            break
        if not (counting or competing) or not copy_bits(
            job.within[window * WINDOW_WORDS :], scratch.bits[INPUT]
        ):
            continue
        entered, matches, needed = entered + 1, WINDOW, 0.0
        if best_first:
            look_ahead(memory, program, scratch, _window_of(job, -int(queue[0])))
        if competing:
            bar = np.float64(bits_float(max(int(job.heap[0]), 0) >> 32))
            needed = bar / _greatest_factor(job, window) - scratch.floors[window]
        if counting:
            evaluate(memory, program, scratch, window, competing and needed <= 0)
            matches = count_bits(scratch.bits[RESULT])
            counted += matches
            if len(job.bits):
                copy_bits(scratch.bits[RESULT], job.bits[window * WINDOW_WORDS :][: scratch.bits.shape[1]])
        if not competing or matches == 0:
            continue
        if needed > 0:
            if counting:
                copy_bits(scratch.bits[RESULT], scratch.bits[INPUT])
            if narrow(memory, program, scratch, job.factors, window, needed, matches <= FEW_ROWS) == 0:
                continue
        if needed > 0 or not counting:
            evaluate(memory, program, scratch, window, True)
        rows = scratch.rows[: list_bits(scratch.bits[RESULT], 0, scratch.rows)]
        written = _collect(memory, job, window << WINDOW_SHIFT, rows, scratch.scores[RESULT], written)
        scored += len(rows)
    return counted, written, entered, scored


@kernel(inline=True)
def _collect(memory: Memory, job: Job, first_row: int, offsets: I32, scores: F32, written: int) -> int:
    for candidate in range(len(offsets)):
        offset = int(offsets[candidate])
        if len(job.factors.by_ordinal):
            scores[offset] *= factor_of(memory, job.factors, first_row + offset)
        key = hit_key(scores[offset], job.base + first_row + offset)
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
