"""From a physical plan to the program that the window kernel runs on one segment."""

from __future__ import annotations

from array import array
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from esplan.executor.bm25 import inverse_dampings
from esplan.executor.computed import Scored
from esplan.executor.core import layout
from esplan.executor.core.addresses import Addresses, FieldAddresses, addresses_of
from esplan.executor.core.layout import ABSENT, STEP, TERM_ROLE, Program
from esplan.planner.similarity import TermWeight
from esplan.runtime.arrays import F32, U64, Array, frozen
from esplan.runtime.bitsets import WINDOW
from esplan.storage.postings import REFERENCE_B, REFERENCE_K1
from esplan.storage.snapshot import Leaf

if TYPE_CHECKING:
    from esplan.executor.searcher import Searcher

Table: TypeAlias = tuple[float, float, float]

_ONES = frozen(np.ones(WINDOW, np.uint8))
_NONE: dict[Any, Array] = {kind: frozen(np.empty(0, kind)) for kind in (np.uint64, np.int32, np.float32)}
_JUMP_AT = layout.STEP_RECORD.fields["a"][1]  # type: ignore[index]


class ProgramWriter:
    """Collects steps, terms and given matches. `emit` decides which."""

    def __init__(self, searcher: Searcher, leaf: Leaf, within: U64, *, frequencies: bool = False) -> None:
        self.searcher, self.leaf, self.addresses = searcher, leaf, addresses_of(leaf.segment)
        self.within: Callable[[], U64] = lambda: within  # The rows that can reach the step being written.
        self.filter_cache = searcher.filter_cache
        self.frequencies = frequencies  # Whether terms and phrases give these in place of scores.
        self.steps: list[bytes] = []
        self.work = 0
        self.portable = True  # Whether the steps so far hold for any segment of the shard.
        self._terms: list[tuple[str, str, bytes]] = []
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
        self.steps.append(STEP.pack(op, target, source, scored, a, b, c, d, e, f, x, y))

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

    def field(self, name: str) -> FieldAddresses | None:
        """None if the segment has no terms in it, which another may."""
        field = self.addresses.field(name)
        self.portable &= field is not None
        return field

    def is_uniform(self, name: str) -> bool:
        """Whether every match of a term scores the same, in every segment."""
        for leaf in self.searcher.leaves:
            if (field := addresses_of(leaf.segment).field(name)) and not field.uniform:
                return False
        return True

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
        if weight and not self.frequencies:
            key = (weight.similarity.k1, weight.similarity.b, weight.average_length)
            table, ratios = self._tables.setdefault(key, len(self._tables)), _damping_ratios(*key)
            if bound_weight:
                self._bounding.append((-self.addresses.place(field, text).doc_freq, index))
        role = TERM_ROLE.pack(table, *in_phrase, weight.weight if weight else 0.0, bound_weight, *ratios)
        self._terms.append((field, text, role))
        return index

    def given_bits(self, bits: U64, target: int, source: int) -> None:
        self.step(layout.GIVEN_BITS, target, source, False, len(self._bits) * len(self.leaf.live))
        if len(bits) != len(self.leaf.live):
            raise AssertionError("a bitset must cover the segment's windows")
        self._bits.append(bits)
        self.portable = False

    def given_scores(self, matches: Scored, target: int, source: int, scale: float | None) -> None:
        start, count = sum([len(given.rows) for given in self._scored]), len(matches.rows)
        self.step(layout.GIVEN_SCORES, target, source, scale is not None, start, start + count, x=scale or 0)
        self._scored.append(matches)
        self.work, self.portable = self.work + count, False

    def finish(self, constant: float) -> Draft:
        self._bounding.sort()
        rest = (
            np.array([index for _, index in self._bounding], np.int64),
            constant,
            _stacked(tuple(self._tables)),
            _ONES,
            _join_bits(self._bits) if self._bits else _NONE[np.uint64],
            _join_rows([given.rows for given in self._scored]) if self._scored else _NONE[np.int32],
            _join_scores([given.scores for given in self._scored]) if self._scored else _NONE[np.float32],
            self.slot_count,
        )
        return Draft(np.frombuffer(b"".join(self.steps), layout.STEP_RECORD), self._terms, rest, self.work)


@dataclass(slots=True)
class Draft:
    """A program but for the places of its terms."""

    steps: Array
    terms: list[tuple[str, str, bytes]]
    """The field, the text and the role of each."""
    rest: tuple[Any, ...]
    work: int

    def placed(self, addresses: Addresses) -> tuple[Program, int]:
        """The program for one segment, and about how many postings and rows it reads."""
        records: list[bytes] = []
        work = self.work
        for field, text, role in self.terms:
            doc_freq, place = addresses.place(field, text)
            records += place, role
            work += doc_freq
        return Program(self.steps, np.frombuffer(b"".join(records), layout.TERM_RECORD), *self.rest), work


@lru_cache(maxsize=256)
def _damping_ratios(k1: float, b: float, average_length: float) -> tuple[float, float]:
    """The two parts of BM25's damping, over those that a segment's bounds were stored for."""
    fixed = k1 * (1 - b) / (REFERENCE_K1 * (1 - REFERENCE_B))
    return fixed, k1 * b / (REFERENCE_K1 * REFERENCE_B) / average_length


def _join(kind: Any, parts: list[Any]) -> Array:
    return frozen(np.ascontiguousarray(parts[0] if len(parts) == 1 else np.concatenate(parts), kind))


_join_bits, _join_rows, _join_scores = (partial(_join, kind) for kind in (np.uint64, np.int32, np.float32))


@lru_cache(maxsize=256)
def _stacked(tables: tuple[Table, ...]) -> F32:
    return frozen(np.stack([inverse_dampings(*table) for table in tables or ((1.0, 0.0, 1.0),)]))
