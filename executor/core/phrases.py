"""Kernels that count a phrase's occurrences, exactly or with slop."""

from typing import Any

import numpy as np

from esplan.executor.bm25 import bm25
from esplan.executor.core.layout import ABSENT, Memory, Program, Scratch
from esplan.executor.core.postings import OFFSET_MASK, TermWindow, open_window, wide_place
from esplan.runtime.arrays import I32, I64, U8
from esplan.runtime.bitsets import clear_bits, list_bits, set_bit
from esplan.runtime.intrinsics import prefetch, widen
from esplan.runtime.kernel import kernel
from esplan.storage.postings import WIDE

# Columns of `cursors`, which has a row for each slot of the phrase. A slot's positions are kept less
# its offset in the phrase, so that in an exact occurrence all are equal.
AT, END, OFFSET, GROUP = 0, 1, 2, 3
CURSOR_WIDTH = 4
FAR = 1 << 40
LOOK_AHEAD = 8


@kernel
def match_phrase(
    memory: Memory, program: Program, scratch: Scratch, step: Any, window: int, scoring: bool
) -> None:
    """Requires that each row of the source slot holds a term of every slot of the phrase."""
    first, end, slop = int(step["a"]), int(step["b"]), int(step["c"])
    target, scores = scratch.bits[step["target"]], scratch.scores[step["target"]]
    rows = scratch.rows[: list_bits(scratch.bits[step["source"]], 0, scratch.rows)]
    clear_bits(target)
    if len(rows) == 0:
        return
    for index in range(first, end):
        part = open_window(memory, program, scratch, index, window)
        start = _first_position(memory, part, window, int(scratch.first_posting[index, window]))
        _locate(memory, part, start, rows, scratch.places[index - first])
    terms, weight = program.terms[first:end], np.float32(step["x"])
    cursors = scratch.cursors[: terms[len(terms) - 1]["phrase_slot"] + 1]
    plain = slop == 0 and len(terms) == len(cursors) > 1
    for candidate in range(len(rows)):
        freq = (
            _count_in_place(memory, terms, scratch.places, candidate, len(rows)) if plain else np.float32(-1)
        )
        if freq < 0:
            _load(memory, terms, scratch.places, candidate, scratch.positions, cursors)
            freq = _sloppy(scratch.positions, cursors, slop) if slop else _exact(scratch.positions, cursors)
        if freq > 0:
            offset = int(rows[candidate])
            set_bit(target, offset)
            if scoring and part.record[0]["table"] != ABSENT:
                freq = bm25(weight, freq, part.dampings[part.norms[offset]])
            scores[offset] = freq


@kernel(inline=True)
def _first_position(memory: Memory, part: TermWindow, window: int, first_posting: int) -> int:
    """Where the term's positions in this window start."""
    term = part.record[0]
    if term["window_positions"] != ABSENT:
        return int(term["positions"]) + widen(memory.i32[term["window_positions"] + window])
    return int(term["positions"]) + _position_count(memory.u8[term["freqs"] : term["freqs"] + first_posting])


@kernel(inline=True)
def _position_count(freqs: U8) -> int:
    total = np.int32(0)
    for entry in range(len(freqs)):
        total = np.int32(total + np.int32(np.uint8(0) if freqs[entry] == WIDE else freqs[entry]))
    return int(total)


@kernel(inline=True)
def _locate(memory: Memory, part: TermWindow, start: int, rows: I32, places: I64) -> None:
    """For each of `rows`, where the term's positions start and their number, negated for a wide posting."""
    entry = 0
    for candidate in range(len(rows)):
        offset = int(rows[candidate])
        if len(part.bits):
            start += _position_count(part.freqs[entry:offset])
            entry = offset
            freq = widen(part.freqs[offset])
        else:
            while entry < len(part.docs) and part.docs[entry] & OFFSET_MASK < offset:
                start += 0 if part.freqs[entry] == WIDE else widen(part.freqs[entry])
                entry += 1
            held = entry < len(part.docs) and part.docs[entry] & OFFSET_MASK == offset
            freq = widen(part.freqs[entry]) if held else 0
        places[candidate, 0], places[candidate, 1] = start, freq
        if candidate < LOOK_AHEAD:
            prefetch(memory.u16, start)
        if freq == WIDE:
            wide_start, freq = wide_place(memory.i64, part.record[0], part.first_row + offset)
            places[candidate, 0], places[candidate, 1] = wide_start, -freq


@kernel(inline=True)
def _count_in_place(memory: Memory, terms: Any, places: I64, candidate: int, candidates: int) -> np.float32:
    """Exact occurrences, where each slot is one term and the first has few positions; otherwise -1.

    One bit stands for each of the first term's positions that may still begin an occurrence.
    """
    ahead = min(candidate + LOOK_AHEAD, candidates - 1)
    prefetch(memory.u16, places[0, ahead, 0])
    prefetch(memory.u16, places[1, ahead, 0])
    start, count = int(places[0, candidate, 0]), int(places[0, candidate, 1])
    if count < 0 or count > 62:
        return np.float32(-1)
    leads, alive, found = memory.u16[start : start + count], (1 << count) - 1, 0
    for index in range(1, len(terms)):
        start, count = int(places[index, candidate, 0]), int(places[index, candidate, 1])
        if count < 0:
            return np.float32(-1)
        others = memory.u16[start : start + count]
        gap = int(terms[index]["phrase_offset"] - terms[0]["phrase_offset"])
        lead, other, confirmed, found = 0, 0, 0, 0
        while lead < len(leads) and other < len(others):
            distance = widen(others[other]) - widen(leads[lead]) - gap
            hit = int(distance == 0) & alive >> lead
            confirmed |= hit << lead
            found += hit
            lead += int(distance >= 0)
            other += int(distance < 0)
        alive = confirmed
        if alive == 0:
            break
    return np.float32(found)


@kernel(inline=True)
def _load(memory: Memory, terms: Any, places: I64, candidate: int, positions: I32, cursors: I64) -> None:
    """Gather each slot's positions, in order."""
    filled, slot = 0, -1
    for index in range(len(terms)):
        term = terms[index]
        if term["phrase_slot"] != slot:
            slot = int(term["phrase_slot"])
            cursors[slot, AT], cursors[slot, OFFSET] = filled, term["phrase_offset"]
            cursors[slot, GROUP] = term["repeat_group"]
        start, count = int(places[index, candidate, 0]), int(places[index, candidate, 1])
        # Merge from the back, behind what the slot's other terms gave.
        old, new = filled - 1, abs(count) - 1
        while new >= 0:
            position = widen(memory.u16[start + new]) if count > 0 else widen(memory.i32[start + new])
            position -= int(term["phrase_offset"])
            if old >= cursors[slot, AT] and positions[old] > position:
                positions[old + new + 1] = positions[old]
                old -= 1
            else:
                positions[old + new + 1] = position
                new -= 1
        filled += abs(count)
        cursors[slot, END] = filled


@kernel
def _exact(positions: I32, cursors: I64) -> np.float32:
    found = 0
    for lead in range(cursors[0, AT], cursors[0, END]):
        agreeing = 1
        for slot in range(1, len(cursors)):
            while cursors[slot, AT] < cursors[slot, END] and positions[cursors[slot, AT]] < positions[lead]:
                cursors[slot, AT] += 1
            if cursors[slot, AT] < cursors[slot, END] and positions[cursors[slot, AT]] == positions[lead]:
                agreeing += 1
        found += int(agreeing == len(cursors))
    return np.float32(found)


@kernel
def _sloppy(positions: I32, cursors: I64, slop: int) -> np.float32:
    """Lucene's sloppy frequency: the hindmost slot moves up until it passes another, and the narrowest
    spread that it saw on the way counts for `1 / (1 + spread)` if it is within the slop.
    """
    freq, more = np.float32(0), True
    for slot in range(len(cursors)):
        more = more and _part_repeats(positions, cursors, slot)
    while more:
        mover = _hindmost(positions, cursors, -1)
        next_up = int(positions[cursors[_hindmost(positions, cursors, mover), AT]])
        spread = FAR
        while True:
            spread = min(spread, _foremost(positions, cursors) - int(positions[cursors[mover, AT]]))
            cursors[mover, AT] += 1
            more = bool(cursors[mover, AT] < cursors[mover, END]) and _part_repeats(positions, cursors, mover)
            if not more or positions[cursors[mover, AT]] > next_up:
                break
        if spread <= slop:
            freq += np.float32(1) / (np.float32(1) + np.float32(spread))
    return freq


@kernel(inline=True)
def _hindmost(positions: I32, cursors: I64, other_than: int) -> int:
    best, lowest = 0, FAR
    for slot in range(len(cursors)):
        if slot != other_than and int(positions[cursors[slot, AT]]) < lowest:
            best, lowest = slot, int(positions[cursors[slot, AT]])
    return best


@kernel(inline=True)
def _foremost(positions: I32, cursors: I64) -> int:
    highest = -FAR
    for slot in range(len(cursors)):
        highest = max(highest, int(positions[cursors[slot, AT]]))
    return highest


@kernel
def _part_repeats(positions: I32, cursors: I64, moved: int) -> bool:
    """Two slots with a word in common may not rest on one token: the later moves on. False if it cannot."""
    slot = 0
    while cursors[moved, GROUP] != ABSENT and slot < len(cursors):
        token = positions[cursors[moved, AT]] + cursors[moved, OFFSET]
        is_twin = (
            cursors[slot, GROUP] == cursors[moved, GROUP] and cursors[slot, OFFSET] != cursors[moved, OFFSET]
        )
        if is_twin and positions[cursors[slot, AT]] + cursors[slot, OFFSET] == token:
            moved, slot = max(moved, slot), 0
            cursors[moved, AT] += 1
            if cursors[moved, AT] == cursors[moved, END]:
                return False
        else:
            slot += 1
    return True
