"""A plan as data: the records that `program` writes and the window kernel reads.

The kernel works on one window of rows at a time, in numbered *slots*. A slot is a bitset of the
window's rows, with a score for each. Slot 0 holds the rows to consider, and slot 1 the result.
"""

from struct import Struct
from typing import Any, NamedTuple

import numpy as np

from esplan.runtime.arrays import F32, F64, I32, I64, U8, U16, U64, Array
from esplan.runtime.intrinsics import bytes_at
from esplan.runtime.kernel import kernel

INPUT, RESULT = 0, 1
ABSENT = -1  # in place of an offset

# Steps. Those of the first group set `target` to the rows of `source` that they match.
FILL = 0  # all of them, with the score `x`
TERM = 1  # the term `a`
PHRASE = 2  # the terms from `a` to `b`, with the slop `c` and the weight `x`
COLUMN = 3  # ordinals from `c` to `d` of the column at `a`, `b` bytes wide, with window bounds at `e`, `f`
GIVEN_BITS = 4  # the bitset at `a`
GIVEN_SCORES = 5  # the rows and scores from `a` to `b`
CLEAR = 6  # none
KEEP = 7  # Narrow `target` to `source`; if nothing is left, go to step `a`.
DROP = 8  # Take `source` out of `target`.
ADD = 9  # Add `source` to the tally in `target`; count each row's clauses if `a`.
AT_LEAST = 10  # Keep the rows that the tally in `source` saw `a` times.
TOTAL = 11  # Add the tally's sum to the score.
BEST = 12  # Score the tally's best, plus `x` times the others.
SCALE = 13  # Multiply the score by `x` in the rows of `source`, and by `y` in all.
IF_SCORING = 14  # Go to step `a` unless scores are wanted.


def record_fields(integers: str, floats: str = "") -> list[tuple[str, str]]:
    return [(name, "i8") for name in integers.split()] + [(name, "f8") for name in floats.split()]


# A step that differs between segments has their versions in `variants`, from the index `variant` on.
STEP_RECORD = np.dtype(record_fields("variant op target source scored a b c d e f", "x y"), align=True)
STEP = Struct("11q2d")

SEGMENT_RECORD = np.dtype(record_fields("address size row_count base"), align=True)

# Where a term's arrays start, counted in elements of the view that holds them, ...
_PLACE = (
    "ordinal docs count freqs dense_bits norms positions window_docs window_positions window_damping "
    "wide_keys wide_count wide_start wide_positions most_positions"
)
# ... and its part in this query. With no `table`, the frequency stands in for the score.
_ROLE = record_fields(
    "table phrase_slot phrase_offset repeat_group", "weight bound_weight fixed_ratio length_ratio"
)
PLACE_RECORD = np.dtype(record_fields(_PLACE, "average_length"), align=True)
TERM_RECORD = np.dtype(record_fields(_PLACE, "average_length") + _ROLE, align=True)
TERM_ROLE = Struct(f"{PLACE_RECORD.itemsize}x4q4d")  # It leaves the place for the kernel to fill in.
PLACE_WORDS, TERM_WORDS = PLACE_RECORD.itemsize // 8, TERM_RECORD.itemsize // 8

# Columns of the profile, which has a row for each step.
NANOSECONDS, CALLS, MATCHES = 0, 1, 2


class Memory(NamedTuple):
    """One segment's buffer, seen as each type."""

    u8: U8
    u16: U16
    i32: I32
    i64: I64
    u64: U64
    f32: F32


@kernel
def memory_of(segment: Any) -> Memory:
    u8 = bytes_at(segment["address"], segment["size"])
    return Memory(
        u8, u8.view(np.uint16), u8.view(np.int32), u8.view(np.int64), u8.view(np.uint64), u8.view(np.float32)
    )


class Program(NamedTuple):
    """The kernel writes each segment's `variants` and `places` in turn over `steps` and `terms`."""

    steps: Array
    variants: Array
    terms: Array
    places: I64
    """The words of a PLACE_RECORD, by term and by segment of the shard."""
    bounding: I64
    """The terms whose `bound_weight` scores, plus `constant`, bound the whole score. Commonest first."""
    constant: float
    dampings: F32
    """A table of `inverse_dampings` for each `table` of a term."""
    ones: U8
    """A window of frequencies or norms for the fields that keep none."""
    given_bits: U64
    given_rows: I32
    given_scores: F32
    slot_count: int
    tactic: int
    """See `planner/strategy.py`."""


class Factors(NamedTuple):
    """What each row's score is multiplied by, after its ordinal in the column at `ords`. Empty for 1."""

    ords: int
    size: int
    """Of an ordinal: one byte or two."""
    by_ordinal: F32
    by_window: F32
    """Above 0, and at least as much as any row of the window has."""


class Scratch(NamedTuple):
    bits: U64  # by slot
    scores: F32  # by slot
    sums: F64  # by slot
    counts: I32  # by slot
    first_posting: I64  # by term and window
    bounds: F32  # by term and window
    floors: F64
    """By window: the most that a row can score without the bounding terms."""
    rows: I32
    partial: F32
    """The score so far of each row while pruning, and 0 otherwise."""
    places: I64
    """By term of a phrase and candidate: where the positions start, and how many there are."""
    positions: I32
    cursors: I64
    profile: I64
