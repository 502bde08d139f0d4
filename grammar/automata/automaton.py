"""A deterministic automaton over code points."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from esplan.runtime.arrays import I32, U8

DEAD = -1
REJECTS, ACCEPTS, ACCEPTS_ANY_SUFFIX = 0, 1, 2


@dataclass(frozen=True, eq=False)
class Automaton:
    """Class c holds the code points from `class_starts[c]` up to the next class's.

    `moves[state][c]` is the next state, or DEAD if no match lies that way. State 0 is the start.
    """

    class_starts: list[int]
    moves: list[list[int]]
    accepting: list[bool]

    def matches(self, text: str) -> bool:
        return self.longest_match(text) == len(text)

    def longest_match(self, text: str, start: int = 0) -> int:
        """Where the longest match that begins at `start` ends, or -1 if there is none."""
        state, end = 0, start if self.accepting[0] else -1
        for index in range(start, len(text)):
            state = self.moves[state][bisect_right(self.class_starts, ord(text[index])) - 1]
            if state == DEAD:
                break
            if self.accepting[state]:
                end = index + 1
        return end

    @cached_property
    def arrays(self) -> tuple[I32, I32, I32, U8]:
        """For kernels: the class starts, each ASCII code's class, the moves by rows, and the verdicts."""
        import numpy as np  # Checking and planning a request do without it.

        from esplan.runtime.arrays import frozen

        verdicts = [
            ACCEPTS_ANY_SUFFIX if accepts and row.count(state) == len(row) else int(accepts)
            for state, (accepts, row) in enumerate(zip(self.accepting, self.moves, strict=True))
        ]
        return (
            frozen(np.array(self.class_starts, np.int32)),
            frozen(np.searchsorted(self.class_starts, range(128), "right").astype(np.int32) - 1),
            frozen(np.array(self.moves, np.int32).ravel()),
            frozen(np.array(verdicts, np.uint8)),
        )
