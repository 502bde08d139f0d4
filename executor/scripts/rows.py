"""Running a script for rows of a segment: for all at once, and in smaller groups where they differ.

Each function takes the rows in any order, and the `scores` beside them if the script needs those.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import orjson

from esplan.executor.columns import column_at
from esplan.executor.scripts.documents import SegmentDocument
from esplan.planner.scripts.casts import caster
from esplan.planner.scripts.compiled import CompiledScript, Purpose
from esplan.planner.scripts.lanes import Diverged, Lanes, lanes_of
from esplan.planner.scripts.values import to_java, to_json
from esplan.runtime.arrays import F64, Array, Bools
from esplan.runtime.patience import PYTHON_STEP, spend
from esplan.storage.snapshot import Leaf

if TYPE_CHECKING:
    from esplan.executor.searcher import Searcher

Places: TypeAlias = slice | Array
"""Some of the rows, by their places among them."""

Runner: TypeAlias = Callable[[Places, dict[str, Any]], None]

BATCH = 1 << 16  # rows whose temporary arrays stay in the cache
VECTOR_BATCH = 1 << 10
MAX_SPLITS = 16  # Each split repeats the work before it, so rows that keep differing go on alone.
_NARROW = (np.float32, np.uint16)  # a float and a char, which do not print as the numbers that they are
_RUN_STEPS, _ROW_STEPS = 30 * PYTHON_STEP, 10
_SEE_SOURCE = (
    Purpose.FIELD,
    Purpose.RUNTIME,
    Purpose.METRIC_MAP,
    Purpose.SORT,
    Purpose.SCORE,
    Purpose.AGGREGATION,
)
_VECTOR_FUNCTIONS = ("cosineSimilarity", "dotProduct", "l1norm", "l2norm", "hamming", "magnitude")


def run_groups(
    script: CompiledScript,
    searcher: Searcher,
    leaf: Leaf,
    rows: Array,
    scores: Array | None,
    run: Runner,
    alone: bool = False,
) -> None:
    """Call `run(places, variables)` until each row has been in one call that did not diverge.

    `run` calls the script's program and keeps what comes of it. With `alone`, rows go singly and in order.
    """
    params = script.params()
    reads_source = script.purpose in _SEE_SOURCE and "_source" in script.source
    wide = any(name in script.source for name in _VECTOR_FUNCTIONS)
    size = 1 if alone or reads_source else VECTOR_BATCH if wide else BATCH
    column_of = cache(lambda field: column_at(searcher, leaf, field, rows))

    def attempt(places: Places, splits: int) -> None:
        chosen = rows[places].astype(np.intp)
        spend(_RUN_STEPS + _ROW_STEPS * len(chosen))
        variables = {"params": params, "doc": SegmentDocument(searcher, leaf, chosen, column_of)}
        if script.needs_score:
            variables["_score"] = (
                np.float64(0) if scores is None else lanes_of(scores[places].astype(np.float64))
            )
        if reads_source:
            params["_source"] = to_java(orjson.loads(leaf.segment.sources(chosen)[0]))
        try:
            return run(places, variables)
        except Diverged as divergence:
            keys = divergence.keys if splits < MAX_SPLITS else np.arange(len(chosen))
        if isinstance(places, slice):
            places = np.arange(places.start, places.start + len(chosen))
        for group in _agreeing(keys):
            attempt(places[group], splits + 1)
        return None

    with script.running():
        for start in range(0, len(rows), size):
            attempt(slice(start, start + size), 0)


def _agreeing(keys: Array) -> Iterator[Array]:
    """The places of each distinct key."""
    if keys.dtype == np.bool_:
        yield from (keys.nonzero()[0], (~keys).nonzero()[0])
    else:
        order = keys.argsort(kind="stable")
        yield from np.split(order, np.diff(keys[order]).nonzero()[0] + 1)


def spread(value: Any) -> Any:
    """An array for `Lanes`, and any other value as it is."""
    return value.spread() if type(value) is Lanes else value


def _filling(results: Array, type_name: str, script: CompiledScript) -> Runner:
    fit = caster(type_name)

    def run(places: Places, variables: dict[str, Any]) -> None:
        results[places] = spread(fit(script.program(variables)))

    return run


def numbers(
    script: CompiledScript, searcher: Searcher, leaf: Leaf, rows: Array, scores: Array | None = None
) -> F64:
    results = np.empty(len(rows))
    run_groups(script, searcher, leaf, rows, scores, _filling(results, "double", script))
    return results


def flags(
    script: CompiledScript, searcher: Searcher, leaf: Leaf, rows: Array, scores: Array | None = None
) -> Bools:
    results = np.empty(len(rows), np.bool_)
    run_groups(script, searcher, leaf, rows, scores, _filling(results, "boolean", script))
    return results


def values(
    script: CompiledScript, searcher: Searcher, leaf: Leaf, rows: Array, scores: Array | None = None
) -> list[Any]:
    """What the script returns for each row, as JSON."""
    results = np.empty(len(rows), object)

    def run(places: Places, variables: dict[str, Any]) -> None:
        result = script.program(variables)
        if type(result) is Lanes:
            lanes = result.spread()
            is_plain = lanes.dtype not in _NARROW and np.isfinite(lanes).all()
            results[places] = lanes.tolist() if is_plain else np.array(list(map(to_json, lanes)), object)
        else:
            shared = np.empty(1, object)
            shared[0] = to_json(result)
            results[places] = shared

    run_groups(script, searcher, leaf, rows, scores, run)
    return list(results)


def for_each(
    script: CompiledScript,
    searcher: Searcher,
    leaf: Leaf,
    rows: Array,
    scores: Array | None = None,
    **shared: Any,
) -> None:
    """Run a script for what it does to the `shared` variables."""
    run_groups(script, searcher, leaf, rows, scores, lambda _, own: script.program(own | shared), alone=True)
