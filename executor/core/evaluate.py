"""The interpreter of a program's steps, for one window."""

from typing import Any

import numpy as np

from esplan.executor.core import layout
from esplan.executor.core.layout import Memory, Program, Scratch
from esplan.executor.core.phrases import match_phrase
from esplan.executor.core.postings import OFFSET_MASK, first_at_least, match_term, open_window, score_term
from esplan.executor.core.ranges import match_column
from esplan.runtime.arrays import F32, U64
from esplan.runtime.bitsets import (
    ONE,
    WINDOW_SHIFT,
    WINDOW_WORDS,
    clear_bits,
    copy_bits,
    count_bits,
    has_bit,
    set_bit,
)
from esplan.runtime.intrinsics import nanoseconds, trailing_zeros
from esplan.runtime.kernel import kernel


@kernel(inline=True)
def evaluate(memory: Memory, program: Program, scratch: Scratch, window: int, scoring: bool) -> None:
    """From the rows in the INPUT slot to their matches in the RESULT slot."""
    at, profiling = 0, len(scratch.profile) > 0
    while at < len(program.steps):
        step = program.steps[at]
        started = nanoseconds() if profiling else 0
        jumps = step["op"] == layout.IF_SCORING and not scoring
        if step["op"] <= layout.CLEAR:
            _select(memory, program, scratch, step, window, scoring and step["scored"] != 0)
        elif step["op"] == layout.KEEP:
            jumps = not copy_bits(scratch.bits[step["source"]], scratch.bits[step["target"]])
        else:
            _combine(scratch, step, scoring and step["scored"] != 0)
        if profiling:
            scratch.profile[at, layout.NANOSECONDS] += nanoseconds() - started
            scratch.profile[at, layout.CALLS] += 1
            scratch.profile[at, layout.MATCHES] += count_bits(scratch.bits[step["target"]])
        at = int(step["a"]) if jumps else at + 1


@kernel(inline=True)
def _select(
    memory: Memory, program: Program, scratch: Scratch, step: Any, window: int, scoring: bool
) -> None:
    op, scores = step["op"], scratch.scores[step["target"]]
    source, target = scratch.bits[step["source"]], scratch.bits[step["target"]]
    if op == layout.TERM:
        part = open_window(memory, program, scratch, int(step["a"]), window)
        match_term(part, source, target)
        if scoring:
            score_term(memory, part, target, scores)
    elif op == layout.FILL:
        copy_bits(source, target)
        if scoring:
            _fill(scores, target, np.float32(step["x"]))
    elif op == layout.PHRASE:
        match_phrase(memory, program, scratch, step, window, scoring)
    elif op == layout.COLUMN:
        match_column(memory, scratch, step, window)
    elif op == layout.GIVEN_BITS:
        given = program.given_bits[step["a"] + window * WINDOW_WORDS :]
        for word in range(len(target)):
            target[word] = source[word] & given[word]
    else:
        clear_bits(target)
        if op == layout.GIVEN_SCORES:
            _copy_given(program, step, window, source, target, scores)


@kernel(inline=True)
def _fill(scores: F32, rows: U64, score: np.float32) -> None:
    for word in range(len(rows)):
        if rows[word]:
            scores[word << 6 :][:64] = score


@kernel(inline=True)
def _copy_given(program: Program, step: Any, window: int, source: U64, target: U64, scores: F32) -> None:
    rows, given = program.given_rows[step["a"] : step["b"]], program.given_scores[step["a"] :]
    for entry in range(first_at_least(rows, window << WINDOW_SHIFT), len(rows)):
        if rows[entry] >> WINDOW_SHIFT != window:
            break
        offset = int(rows[entry]) & OFFSET_MASK
        if has_bit(source, offset):
            set_bit(target, offset)
            scores[offset] = given[entry]


@kernel(inline=True)
def _combine(scratch: Scratch, step: Any, scoring: bool) -> None:
    op, source, target = step["op"], scratch.bits[step["source"]], scratch.bits[step["target"]]
    if op == layout.ADD:
        if scoring or step["a"]:
            _tally(scratch, int(step["source"]), int(step["target"]), scoring)
        for word in range(len(target)):
            target[word] |= source[word]
    elif op == layout.DROP:
        for word in range(len(target)):
            target[word] &= ~source[word]
    elif op == layout.AT_LEAST:
        for word in range(len(target)):
            target[word] &= source[word]
        if step["a"] > 1:
            _keep_counted(target, scratch.counts[step["source"]], int(step["a"]))
    elif scoring:
        _rescore(scratch, step)


@kernel(inline=True)
def _tally(scratch: Scratch, source: int, tally: int, scoring: bool) -> None:
    """A tally's slot has the rows seen so far, and for each their number, their sum and their best score."""
    scores, seen = scratch.scores[source], scratch.bits[tally]
    counts, sums, best = scratch.counts[tally], scratch.sums[tally], scratch.scores[tally]
    for word in range(len(seen)):
        fresh, again = scratch.bits[source, word] & ~seen[word], scratch.bits[source, word] & seen[word]
        while fresh:
            offset = (word << 6 | trailing_zeros(fresh)) & OFFSET_MASK
            counts[offset] = 1
            if scoring:
                sums[offset], best[offset] = np.float64(scores[offset]), scores[offset]
            fresh &= fresh - ONE
        while again:
            offset = (word << 6 | trailing_zeros(again)) & OFFSET_MASK
            counts[offset] += 1
            if scoring:
                sums[offset] += np.float64(scores[offset])
                best[offset] = max(best[offset], scores[offset])
            again &= again - ONE


@kernel(inline=True)
def _keep_counted(target: U64, counts: Any, least: int) -> None:
    for word in range(len(target)):
        bits = target[word]
        while bits:
            bit = trailing_zeros(bits)
            target[word] ^= np.uint64(counts[word << 6 | bit] < least) << np.uint64(bit)
            bits &= bits - ONE


@kernel(inline=True)
def _rescore(scratch: Scratch, step: Any) -> None:
    """TOTAL, BEST and SCALE. Sums are made in float64 and rounded once, as Lucene's scorers do."""
    op, x, y = step["op"], np.float64(step["x"]), np.float64(step["y"])
    source, target = scratch.bits[step["source"]], scratch.bits[step["target"]]
    scores = scratch.scores[step["target"]]
    sums = scratch.sums[step["source"]]
    best = scratch.scores[step["source"]]
    for word in range(len(target)):
        bits = target[word] if op == layout.SCALE else target[word] & source[word]
        while bits:
            offset = (word << 6 | trailing_zeros(bits)) & OFFSET_MASK
            if op == layout.TOTAL:
                scores[offset] += np.float32(sums[offset])
            elif op == layout.BEST:
                top = np.float64(best[offset])
                scores[offset] = np.float32(top + (sums[offset] - top) * x)
            else:
                factor = x if has_bit(source, offset) else np.float64(1)
                scores[offset] = np.float32(np.float64(scores[offset]) * factor * y)
            bits &= bits - ONE
