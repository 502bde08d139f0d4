"""Filters that come again and again, kept as a bitset for each segment.

A bitset covers deleted rows too, and a segment never changes, so no write invalidates anything.
"""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Sequence
from threading import Lock
from typing import TYPE_CHECKING

from esplan.planner.physical import Operator
from esplan.planner.tree import Query
from esplan.runtime import bitsets
from esplan.runtime.arrays import U64, frozen
from esplan.runtime.sized_cache import Account, SizedCache
from esplan.storage.snapshot import Leaf

if TYPE_CHECKING:
    from esplan.executor.searcher import Searcher

HISTORY = 256  # Lucene's figures, both.
LEAST_ROWS = 10_000
KEY_BYTES_PER_CHARACTER = 8


class FilterCache:
    """One shard's use of the engine's bitsets."""

    def __init__(self, bitsets: SizedCache[U64]) -> None:
        self._bitsets, self.account = bitsets, Account()
        self._recent, self._uses, self._lock = deque[int](), Counter[int](), Lock()

    def matches(self, searcher: Searcher, plan: Operator, leaves: Sequence[Leaf]) -> list[U64] | None:
        """Each leaf's rows that match, if the filter is kept or has now been used often enough to be."""
        worth_keeping = self.is_worth_keeping(searcher, plan)
        large = [leaf for leaf in leaves if leaf.segment.row_count >= LEAST_ROWS]
        if worth_keeping is None or not large:
            return None
        kept: dict[Leaf, U64] = {}
        for leaf in large:
            if (bits := self._kept(searcher, plan, leaf, worth_keeping or bool(kept))) is None:
                return None
            kept[leaf] = bits
        return [kept[leaf] if leaf in kept else _all_matches(searcher, plan, leaf) for leaf in leaves]

    def _kept(self, searcher: Searcher, plan: Operator, leaf: Leaf, fill: bool) -> U64 | None:
        key = (leaf.segment.derived.setdefault(FilterCache, object()), plan.query)
        bits = self._bitsets.get(key)
        if searcher.profiler:
            searcher.profiler.cached(plan, hit=bits is not None)
        if bits is not None:
            self.account.hits += 1
            return bits
        self.account.misses += 1
        if fill:
            bits = _all_matches(searcher, plan, leaf)
            size = bits.nbytes + KEY_BYTES_PER_CHARACTER * len(str(plan.query))
            self._bitsets.put(key, bits, size, self.account)
        return bits

    def is_worth_keeping(self, searcher: Searcher, plan: Operator) -> bool | None:
        """None if the filter may never be kept, and otherwise whether it should be by now."""
        if searcher.row_count < LEAST_ROWS:
            return None
        return searcher.memo.once((FilterCache, plan), lambda: self._used(plan.query, searcher))

    def _used(self, filter: Query, searcher: Searcher) -> bool | None:
        import esplan.planner.cache_policy as policy

        if (needed := policy.uses_before_caching(filter)) is None:
            return None
        nodes = [*filter.walk()]
        if not all(map(policy.depends_on_segment_alone, nodes)) or _reads_runtime_field(nodes, searcher):
            return None
        with self._lock:
            self._recent.append(fingerprint := hash(filter))
            self._uses[fingerprint] += 1
            if len(self._recent) > HISTORY:
                self._uses[oldest := self._recent.popleft()] -= 1
                if not self._uses[oldest]:
                    del self._uses[oldest]
            return self._uses[fingerprint] >= needed


def _all_matches(searcher: Searcher, plan: Operator, leaf: Leaf) -> U64:
    return frozen(searcher.unwatched().matching(plan, leaf, bitsets.full(leaf.segment.row_count)))


def _reads_runtime_field(nodes: list[Query], searcher: Searcher) -> bool:
    fields = map(searcher.mapping.field, {name for node in nodes if (name := getattr(node, "field", None))})
    return any(field and (field.runtime or field.kind == "constant") for field in fields)
