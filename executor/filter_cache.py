"""Filters that come again and again, kept as a bitset for each segment.

A bitset covers deleted rows too, and a segment never changes, so no write invalidates anything.
"""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Hashable, Sequence
from itertools import groupby
from threading import Lock
from typing import TYPE_CHECKING

from esplan.executor.core import driver
from esplan.executor.core.atlas import Stretch
from esplan.planner.physical import Operator
from esplan.planner.tree import Query
from esplan.runtime import bitsets
from esplan.runtime.arrays import U64, frozen
from esplan.runtime.sized_cache import Account, SizedCache
from esplan.storage.snapshot import Leaf

if TYPE_CHECKING:
    from esplan.executor.searcher import Searcher

HISTORY = 256  # Lucene's figure.
LEAST_ROWS = 10_000  # Of a shard.
KEY_BYTES_PER_CHARACTER = 8


class FilterCache:
    """One shard's use of the engine's bitsets."""

    def __init__(self, bitsets: SizedCache[U64]) -> None:
        self._bitsets, self.account = bitsets, Account()
        self._recent, self._uses, self._lock = deque[int](), Counter[int](), Lock()

    def matches(self, searcher: Searcher, plan: Operator, leaves: Sequence[Leaf]) -> list[U64] | None:
        """Each leaf's rows that match, if the filter is kept or has now been used often enough to be."""
        worth_keeping = self.is_worth_keeping(searcher, plan)
        if worth_keeping is None:
            return None
        kept: dict[Leaf, U64] = {}
        for leaf in leaves:
            bits = self._bitsets.get(_key(plan, leaf))
            if searcher.profiler:
                searcher.profiler.cached(plan, hit=bits is not None)
            if bits is not None:
                self.account.hits += 1
                kept[leaf] = bits
                continue
            self.account.misses += 1
            if not (worth_keeping or kept):
                return None
        for is_kept, adjacent in groupby(leaves, kept.__contains__):
            if not is_kept:
                kept |= self._fill(searcher, plan, list(adjacent))
        return [kept[leaf] for leaf in leaves]

    def _fill(self, searcher: Searcher, plan: Operator, leaves: list[Leaf]) -> dict[Leaf, U64]:
        every_row = [bitsets.full(leaf.segment.row_count) for leaf in leaves]
        stretch = Stretch(searcher.atlas.numbers[leaves[0]], leaves, every_row)
        key_bytes, filled = KEY_BYTES_PER_CHARACTER * len(str(plan.query)), {}
        for leaf, bits in zip(leaves, driver.matching(searcher.unwatched(), plan, stretch)[0], strict=True):
            filled[leaf] = frozen(bits.copy())  # A view would keep the other leaves' bits alive.
            self._bitsets.put(_key(plan, leaf), filled[leaf], bits.nbytes + key_bytes, self.account)
        return filled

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


def _key(plan: Operator, leaf: Leaf) -> Hashable:
    return leaf.segment.derived.once(FilterCache, object), plan.query


def _reads_runtime_field(nodes: list[Query], searcher: Searcher) -> bool:
    fields = map(searcher.mapping.field, {name for node in nodes if (name := getattr(node, "field", None))})
    return any(field and (field.runtime or field.kind == "constant") for field in fields)
