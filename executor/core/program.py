"""From a physical plan to the program that the window kernel runs on a stretch of segments."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from esplan.executor.bm25 import inverse_dampings
from esplan.executor.computed import Scored
from esplan.executor.core import layout
from esplan.executor.core.atlas import Stretch
from esplan.executor.core.layout import ABSENT, STEP, TERM_ROLE, Program
from esplan.planner.similarity import TermWeight
from esplan.runtime.arrays import F32, U64, Array, frozen, joined
from esplan.runtime.bitsets import WINDOW
from esplan.storage.postings import REFERENCE_B, REFERENCE_K1

if TYPE_CHECKING:
    from esplan.executor.searcher import Searcher

Table: TypeAlias = tuple[float, float, float]

_ONES = frozen(np.ones(WINDOW, np.uint8))
_NONE: dict[Any, Array] = {kind: frozen(np.empty(0, kind)) for kind in (np.uint64, np.int32, np.float32)}
_NO_VARIANTS = np.empty(0, layout.STEP_RECORD)
_JUMP_AT = layout.STEP_RECORD.fields["a"][1]  # type: ignore[index]


class ProgramWriter:
    """Collects steps, terms and given matches. `emit` decides which. A list has an entry for each leaf."""

    def __init__(self, searcher: Searcher, stretch: Stretch, *, frequencies: bool = False) -> None:
        self.searcher, self.stretch, self.leaves = searcher, stretch, stretch.leaves
        self.withins: Callable[[], Sequence[U64]] = lambda: stretch.withins  # What can reach the next step.
        self.field, self.filter_cache = searcher.atlas.field, searcher.filter_cache
        self.frequencies = frequencies  # Whether terms and phrases give these in place of scores.
        self.steps: list[bytes] = []
        self.work = 0
        self.portable = True  # Whether the steps so far hold for any stretch of the shard.
        self._variants: list[bytes] = []
        self._terms: list[bytes] = []
        self._places: list[bytes] = []
        self._postings = 0
        self._bounding: list[tuple[int, int]] = []
        self._tables: dict[Table, int] = {}
        self._bits: list[U64] = []
        self._scored: list[Scored] = []
        self.slot_count = layout.RESULT + 1

    def step(
        self,
        op: int,
        target: int,
        source: int,
        scored: bool = False,
        a: int = 0,
        b: int = 0,
        c: int = 0,
        d: int = 0,
        e: int = 0,
        f: int = 0,
        x: float = 0.0,
        y: float = 0.0,
    ) -> None:
        self.steps.append(STEP.pack(ABSENT, op, target, source, scored, a, b, c, d, e, f, x, y))

    def vary(self) -> None:
        """Make one step of the last few, which are its version for each leaf."""
        count, self.portable = len(self.leaves), False
        if count > 1:
            mark = array("q", (len(self._variants),)).tobytes()
            self._variants += [mark + step[len(mark) :] for step in self.steps[-count:]]
            self.steps[-count:] = self._variants[-1:]

    def jump(self, op: int, target: int, source: int) -> int:
        """A step whose destination `land` fills in."""
        self.step(op, target, source)
        return len(self.steps) - 1

    def land(self, jumps: list[int]) -> None:
        here = array("q", (len(self.steps),)).tobytes()
        for jump in jumps:
            step = self.steps[jump]
            self.steps[jump] = step[:_JUMP_AT] + here + step[_JUMP_AT + len(here) :]

    @property
    def term_count(self) -> int:
        return len(self._terms)

    def term(
        self,
        field: str,
        text: str,
        weight: TermWeight | None = None,
        bound_weight: float = 0.0,
        in_phrase: tuple[int, int, int] = (0, 0, ABSENT),
    ) -> int:
        """Add a term, and return its index. With a `bound_weight`, it takes part in pruning."""
        index, table, ratios = len(self._terms), ABSENT, (0.0, 0.0)
        doc_freq, places = self.field(field).places(text)
        if weight and not self.frequencies:
            key = (weight.similarity.k1, weight.similarity.b, weight.average_length)
            table, ratios = self._tables.setdefault(key, len(self._tables)), _damping_ratios(*key)
            if bound_weight:
                self._bounding.append((-doc_freq, index))
        role = TERM_ROLE.pack(table, *in_phrase, weight.weight if weight else 0.0, bound_weight, *ratios)
        self._terms.append(role)
        self._places.append(places)
        self._postings += doc_freq
        return index

    def given_bits(self, bitsets: Sequence[U64], target: int, source: int) -> None:
        require_whole_windows(bitsets, self.stretch)
        start = sum(map(len, self._bits))
        for bits in bitsets:
            self.step(layout.GIVEN_BITS, target, source, False, start)
            start += len(bits)
        self._bits += bitsets
        self.vary()

    def given_scores(self, matches: Sequence[Scored], target: int, source: int, scale: float | None) -> None:
        counts, before = [len(given.rows) for given in matches], sum([len(g.rows) for g in self._scored])
        for start, end in pairwise(accumulate(counts, initial=before)):
            self.step(layout.GIVEN_SCORES, target, source, scale is not None, start, end, x=scale or 0)
        self._scored += matches
        self.work += sum(counts)
        self.vary()

    def finish(self, constant: float, tactic: int) -> tuple[Program, float]:
        """The program, and about how many steps it takes for each row, besides `work`."""
        self._bounding.sort()
        scored = self._scored
        program = Program(
            _records(self.steps, layout.STEP_RECORD),
            _records(self._variants, layout.STEP_RECORD) if self._variants else _NO_VARIANTS,
            _records(self._terms, layout.TERM_RECORD),
            np.frombuffer(b"".join(self._places), np.int64),
            np.array([index for _, index in self._bounding], np.int64),
            constant,
            _stacked(tuple(self._tables)),
            _ONES,
            joined(self._bits, np.uint64) if self._bits else _NONE[np.uint64],
            joined([given.rows for given in scored], np.int32) if scored else _NONE[np.int32],
            joined([given.scores for given in scored], np.float32) if scored else _NONE[np.float32],
            self.slot_count,
            tactic,
        )
        return program, self._postings / self.searcher.row_count + len(self.steps) / 32


def require_whole_windows(bitsets: Sequence[U64], stretch: Stretch) -> None:
    for bits, leaf in zip(bitsets, stretch.leaves, strict=True):
        if len(bits) != len(leaf.live):
            raise AssertionError("a bitset must cover the segment's windows")


def _records(packed: list[bytes], kind: np.dtype[Any]) -> Array:
    return np.frombuffer(bytearray().join(packed), kind)


@lru_cache(maxsize=256)
def _damping_ratios(k1: float, b: float, average_length: float) -> tuple[float, float]:
    """The two parts of BM25's damping, over those that a segment's bounds were stored for."""
    fixed = k1 * (1 - b) / (REFERENCE_K1 * (1 - REFERENCE_B))
    return fixed, k1 * b / (REFERENCE_K1 * REFERENCE_B) / average_length


@lru_cache(maxsize=256)
def _stacked(tables: tuple[Table, ...]) -> F32:
    return frozen(np.stack([inverse_dampings(*table) for table in tables or ((1.0, 0.0, 1.0),)]))
