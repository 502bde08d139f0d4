"""The two calls that a search makes: `collect` on each shard, and then `reduce`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from esplan.executor.aggregations.axes import mixed_types
from esplan.executor.aggregations.base import Piece, Reduction, aggregator, attach
from esplan.executor.aggregations.limits import MAX_BUCKETS
from esplan.executor.aggregations.pipelines import buckets_in, run_pipelines
from esplan.executor.aggregations.profile import Timing
from esplan.executor.aggregations.scope import Scope
from esplan.executor.aggregations.shard import Shard
from esplan.planner.aggregations.tree import Aggregation, AggregationsPlan, MultiBucket, walk
from esplan.planner.tree import Query
from esplan.runtime.arrays import U64, frozen
from esplan.runtime.json import Json

if TYPE_CHECKING:
    from esplan.executor.searcher import Searcher

_PRINTED_BYTES = {"keyword", "ip", "binary"}
_ONLY_RESULT = frozen(np.zeros(1, np.int64))


class Partial(NamedTuple):
    """What a shard collected for each aggregation at the top of `plan`."""

    plan: AggregationsPlan
    parts: list[Any]


def collect(
    plan: AggregationsPlan,
    searcher: Searcher,
    matches: Sequence[U64],
    query: Query,
    profile: list[Json] | None = None,
    max_buckets: int = MAX_BUCKETS,
) -> Partial:
    """`matches` has the rows of `query` in each leaf. An entry for each aggregation is added to `profile`."""
    shard = Shard(searcher, query, matches, max_buckets, None if profile is None else Timing())
    scope = Scope.of_bits(shard, matches)
    with np.errstate(all="ignore"):
        parts = [aggregator(node).run(scope) for node in plan.subs]
    if profile is not None and shard.timing:
        profile += [timing.to_json() for timing in shard.timing.children.values()]
    return Partial(plan, parts)


def reduce(
    plan: AggregationsPlan,
    partials: Sequence[Partial],
    typed_keys: bool = False,
    max_buckets: int = MAX_BUCKETS,
    totals_as_int: bool = False,
) -> Json:
    """The response's `aggregations`. `plan` shapes them where no shard's own plan knows better."""
    nodes = _best_nodes([plan.subs, *(each.plan.subs for each in partials if each.plan is not plan)])
    results: Json = {}
    piped = bool(plan.pipelines) or any(node.pipelines for node in walk(nodes))
    pieces = [Piece(partial.parts, _ONLY_RESULT) for partial in partials]
    with np.errstate(all="ignore"):
        attach(
            [aggregator(node) for node in nodes],
            [results],
            pieces,
            Reduction(max_buckets, totals_as_int, piped),
        )
        run_pipelines(plan.pipelines, [results])
    if typed_keys:
        _add_types(AggregationsPlan(nodes, plan.pipelines), results)
    return results


def _best_nodes(versions: Sequence[tuple[Aggregation, ...]]) -> tuple[Aggregation, ...]:
    """For each aggregation, the version of an index that maps its field, and rather as doubles than not."""
    if len(versions) == 1:
        return versions[0]
    best = []
    for nodes in zip(*versions, strict=True):
        node = max(
            nodes,
            key=lambda each: (sum(source.mapped for source in each.reads), each.result_type == "dterms"),
        )
        if isinstance(node, MultiBucket):
            for sources in zip(*(each.reads for each in nodes), strict=True):
                if len({source.format.type for source in sources if source.mapped} & _PRINTED_BYTES) > 1:
                    raise mixed_types()
        best.append(replace(node, subs=_best_nodes([each.subs for each in nodes])) if node.subs else node)
    return tuple(best)


def _add_types(parent: Aggregation | AggregationsPlan, bucket: Json) -> None:
    for node in (*parent.subs, *parent.pipelines):
        if node.name not in bucket:
            continue
        result = bucket[f"{node.result_type}#{node.name}"] = bucket.pop(node.name)
        if isinstance(node, Aggregation) and (node.subs or node.pipelines):
            for inner in (
                [each for _, each in buckets_in(result)] if isinstance(node, MultiBucket) else [result]
            ):
                _add_types(node, inner)
