"""What every aggregator does, and the registry of them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from time import perf_counter_ns
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from esplan.executor.aggregations.limits import too_many_buckets
from esplan.executor.aggregations.profile import Timing
from esplan.executor.aggregations.scope import Scope, Wanted, joined
from esplan.planner.aggregations.paths import Path
from esplan.planner.aggregations.tree import Aggregation
from esplan.runtime.arrays import F64, I64, Array
from esplan.runtime.json import Json
from esplan.runtime.patience import PYTHON_STEP, spend
from esplan.runtime.plugins import import_submodules

N = TypeVar("N", bound=Aggregation)
A = TypeVar("A", bound=type["Aggregator[Any]"])

_COMMON_FAMILIES = ("terms", "summaries", "histograms")  # Loading all would delay the first search.
_classes: dict[type[Aggregation], type[Aggregator[Any]]] = {}


class Piece(NamedTuple):
    """What one shard collected. Its group g belongs to the result `targets[g]`, or to none if that is -1."""

    part: Any
    targets: I64


@dataclass(slots=True)
class Reduction:
    """With `piped`, pipelines read the results. The current aggregator saw `sampling` of all documents."""

    max_buckets: int
    totals_as_int: bool = False
    piped: bool = False
    buckets: int = 0
    sampling: float = 1.0

    def make_room(self, buckets: float) -> None:
        """Call before making that many buckets."""
        self.check_room(buckets)
        self.buckets += int(buckets)
        spend(int(buckets) * PYTHON_STEP // 2)

    def check_room(self, buckets: float) -> None:
        if not self.buckets + buckets <= self.max_buckets:
            raise too_many_buckets(self.max_buckets)

    def scaled(self, counts: Array) -> Array:
        """What a sample's counts say about all documents."""
        return counts if self.sampling == 1 else np.floor(counts / self.sampling + 0.5).astype(np.int64)


class Aggregator(ABC, Generic[N]):
    """Runs one node of the tree for all the buckets of its parent at once."""

    wanted: Wanted | None = None
    """The summary that it needs, which its parent's pass can work out on the way."""

    def __init__(self, node: N) -> None:
        self.node = node
        self.subs = [aggregator(sub) for sub in node.subs]

    @abstractmethod
    def collect(self, scope: Scope) -> Any:
        """Plain data about each group of `scope`."""

    @abstractmethod
    def reduce(self, pieces: Sequence[Piece], size: int, reduction: Reduction) -> list[Json]:
        """`size` results, each from the groups that name it as their target. Some may have none."""

    def sort_values(self, pieces: Sequence[Piece], size: int, path: Path) -> F64:
        """The number at `path`, which starts at this aggregation, in each of the results."""
        raise TypeError(self.node)

    def run(self, scope: Scope) -> Any:
        """`collect`, timed if the search is being profiled."""
        shard, outer = scope.shard, scope.shard.timing
        if outer is None:
            return self.collect(scope)
        timing = outer.children.setdefault(self.node.name, Timing(type(self).__name__, self.node.name))
        shard.timing = None
        timing.documents += int(scope.doc_counts().sum())
        shard.timing, start = timing, perf_counter_ns()
        try:
            return self.collect(scope)
        finally:
            timing.nanos += perf_counter_ns() - start
            shard.timing = outer


def runs(node: type[Aggregation]) -> Callable[[A], A]:
    """Register the aggregator for a type of node."""

    def register(cls: A) -> A:
        _classes[node] = cls
        return cls

    return register


def aggregator(node: Aggregation) -> Aggregator[Any]:
    if type(node) not in _classes:
        for family in _COMMON_FAMILIES:
            import_module(f"esplan.executor.aggregations.kinds.{family}")
    if type(node) not in _classes:
        import_submodules("esplan.executor.aggregations.kinds")
    return _classes[type(node)](node)


def attach(
    subs: Sequence[Aggregator[Any]], buckets: list[Json], pieces: Sequence[Piece], reduction: Reduction
) -> None:
    """Put the results of `subs` into each bucket. Each piece's part has an entry for each of them."""
    for index, sub in enumerate(subs):
        results = sub.reduce(
            [Piece(part[index], targets) for part, targets in pieces], len(buckets), reduction
        )
        name, meta = sub.node.name, sub.node.meta
        for bucket, result in zip(buckets, results, strict=True):
            bucket[name] = result if meta is None else {"meta": meta, **result}


def sub_values(subs: Sequence[Aggregator[Any]], pieces: Sequence[Piece], size: int, path: Path) -> F64:
    """`sort_values` of the one of `subs` at which `path` starts. The pieces are as for `attach`."""
    index = next(index for index, sub in enumerate(subs) if sub.node.name == path.steps[0].name)
    return subs[index].sort_values([Piece(part[index], targets) for part, targets in pieces], size, path)


def gather(
    pieces: Sequence[Piece], column: Callable[[Any], Array], dtype: type = np.float64
) -> tuple[I64, Array]:
    """An array that each part has by group, end to end and beside the targets, without what has none."""
    targets = joined([piece.targets for piece in pieces])
    values = joined([column(part) for part, _ in pieces], dtype)
    kept = targets >= 0
    return targets[kept], values[kept]
