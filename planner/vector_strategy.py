"""Whether a segment's nearest vectors are found by a scan, which is exact, or by walking its graph."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

SCAN_RATIO = 2  # A scan compares about this many vectors while a walk compares one.


class Choice(NamedTuple):
    beam: int
    """The candidates that a walk keeps, or 0 for a scan."""
    why: str
    vectors: int

    def abandoned(self) -> Choice:
        return Choice(0, "exact scan, as the walk met too few vectors that pass the filter", self.vectors)


def comparisons_of_walk(beam: int, m: int) -> int:
    return (beam + 8) * m


def choose_search(count: int, passing: int, candidates: int, m: int, has_graph: bool) -> Choice:
    """`passing` of the segment's `count` vectors pass the filters. Requires at least one."""
    if not has_graph:
        return Choice(
            0, "exact scan, as the segment is small" if m else "exact scan, as the type is flat", passing
        )
    # The walk leads through the other vectors too, until it has met enough that pass.
    if SCAN_RATIO * comparisons_of_walk(candidates * count // passing, m) < passing:
        return Choice(candidates, "graph walk", passing)
    cause = "the filter is selective" if 2 * passing < count else "num_candidates is large for the segment"
    return Choice(0, f"exact scan, as {cause}", passing)


def describe(choices: Iterable[Choice]) -> str:
    segments, vectors = Counter[str](), Counter[str]()
    for choice in choices:
        way = choice.why + (f" with {choice.beam} candidates" if choice.beam else "")
        segments[way] += 1
        vectors[way] += choice.vectors
    ways = [
        f"{way} ({vectors[way]} vectors in {count} segment{'s' * (count > 1)})"
        for way, count in segments.items()
    ]
    return "; ".join(ways) or "no vectors to search"
