"""Pipelines. They run last, on the finished buckets as JSON."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import singledispatch
from itertools import pairwise
from typing import Any

import numpy as np
import orjson

from esplan.executor.aggregations import grouped, statistics
from esplan.executor.aggregations.statistics import value_results
from esplan.planner.aggregations import pipelines as nodes
from esplan.planner.aggregations.paths import Path
from esplan.planner.aggregations.tree import Pipeline
from esplan.runtime.arrays import F64
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json, dumps
from esplan.runtime.patience import PYTHON_STEP, spend
from esplan.schema.numbers import java_double
from esplan.schema.source import values_at


def run_pipelines(pipelines: Sequence[Pipeline], buckets: list[Json]) -> list[Json]:
    """The buckets of one result, after each pipeline has added to them or chosen among them."""
    for pipeline in pipelines:
        spend(len(buckets) * 5 * PYTHON_STEP)
        chosen = _apply(pipeline, buckets)
        buckets = buckets if chosen is None else chosen
    return buckets


def buckets_in(result: Json) -> Iterator[tuple[str, Json]]:
    """Each bucket beside its key as text."""
    if isinstance(result["buckets"], dict):
        yield from result["buckets"].items()
        return
    for position, bucket in enumerate(result["buckets"]):
        key = bucket.get("key_as_string", bucket.get("key", position))
        yield java_double(key) if isinstance(key, float) else str(key), bucket


def read(bucket: Json, path: Path, gap_policy: str) -> float | None:
    """The number at `path`. A gap is NaN, or zero; a result that the bucket lacks is None."""
    found: Any = bucket
    for name, key in path.steps:
        found = found.get(name)
        if found is not None and key is not None:
            found = next((inner for text, inner in buckets_in(found) if text == key), None)
        if found is None:
            return None
    value = float(len(found["buckets"])) if path.output == "_bucket_count" else _number_at(found, path)
    is_own_count = path.output == "_count" and not path.steps
    empty = bucket.get("doc_count") == 0 and not is_own_count and gap_policy != "keep_values"
    if math.isfinite(value) and not empty:
        return value
    return 0.0 if gap_policy == "insert_zeros" else math.nan


def _number_at(found: Any, path: Path) -> float:
    for step in path.place:
        if isinstance(found, orjson.Fragment):
            found = orjson.loads(dumps(found))
        if isinstance(found, dict):
            found = next(values_at(found, str(step)), None)
        elif isinstance(found, list) and isinstance(step, int) and step < len(found):
            found = found[step]
        else:
            found = None
    if found is None and path.output.startswith("_source."):
        raise EsplanError(
            f"path not supported for [{path.steps[-1].name}]: [{path.output}].", code="bad-path"
        )
    try:
        return math.nan if found is None else float(found)
    except (TypeError, ValueError):
        rule = (
            "buckets_path must reference either a number value or a single value numeric metric aggregation"
        )
        raise EsplanError(f"{rule}, got: [{found}]", code="bad-path") from None


def _series(node: nodes.PathCalculation, buckets: list[Json]) -> list[float]:
    """With NaN for whatever is lacking."""
    values = (read(bucket, node.path, node.gap_policy) for bucket in buckets)
    return [math.nan if value is None else value for value in values]


def _put(node: Pipeline, bucket: Json, result: Json) -> None:
    bucket[node.name] = result if node.meta is None else {"meta": node.meta, **result}


def _put_value(node: nodes.Calculation, bucket: Json, value: float) -> None:
    _put(node, bucket, value_results([value], node.format)[0])


@singledispatch
def _apply(node: Pipeline, buckets: list[Json]) -> list[Json] | None:
    """Add a result to the buckets, or return those that stay."""
    raise TypeError(node)


@_apply.register
def _derivative(node: nodes.Derivative, buckets: list[Json]) -> None:
    values = [read(bucket, node.path, node.gap_policy) for bucket in buckets]
    for (before, earlier), (bucket, value) in pairwise(zip(buckets, values, strict=True)):
        if earlier is not None and value is not None:
            _put_value(node, bucket, value - earlier)
            if node.unit:
                rate = (value - earlier) / ((bucket["key"] - before["key"]) / node.unit)
                bucket[node.name] |= value_results([rate], node.format, "normalized_value")[0]


@_apply.register
def _cumulative_sum(node: nodes.CumulativeSum, buckets: list[Json]) -> None:
    for bucket, total in zip(buckets, np.nancumsum(_series(node, buckets)).tolist(), strict=True):
        _put_value(node, bucket, total)


@_apply.register
def _serial_difference(node: nodes.SerialDifference, buckets: list[Json]) -> None:
    values = _series(node, buckets)
    for bucket, value, earlier in zip(buckets[node.lag :], values[node.lag :], values, strict=False):
        if not math.isnan(value - earlier):
            _put_value(node, bucket, value - earlier)


@_apply.register
def _moving_function(node: nodes.MovingFunction, buckets: list[Json]) -> None:
    present = [pair for pair in zip(buckets, _series(node, buckets), strict=True) if not math.isnan(pair[1])]
    values = [value for _, value in present]
    spend(len(values) * min(node.window, len(values)) * PYTHON_STEP)
    for end, (bucket, _) in enumerate(present, node.shift):
        result = node.script.number(values=values[max(end - node.window, 0) : max(end, 0)])
        _put_value(node, bucket, result or 0.0)


_NORMALIZERS: dict[str, Callable[[F64, F64], F64]] = {
    "rescale_0_1": lambda values, known: (values - known.min()) / np.ptp(known),
    "rescale_0_100": lambda values, known: 100 * (values - known.min()) / np.ptp(known),
    "percent_of_sum": lambda values, known: values / known.sum(),
    "mean": lambda values, known: (values - known.mean()) / np.ptp(known),
    "z-score": lambda values, known: (values - known.mean()) / known.std(),
    "softmax": lambda values, known: np.exp(values) / np.exp(known).sum(),
}


@_apply.register
def _normalize(node: nodes.Normalize, buckets: list[Json]) -> None:
    values = np.array(_series(node, buckets))
    if len(known := values[~np.isnan(values)]):
        values = _NORMALIZERS[node.method](values, known)
    for bucket, value in zip(buckets, values.tolist(), strict=True):
        _put_value(node, bucket, value)


def _variables(node: nodes.BucketScript | nodes.BucketSelector, bucket: Json) -> dict[str, float | None]:
    return {name: read(bucket, path, node.gap_policy) for name, path in node.variables}


@_apply.register
def _bucket_script(node: nodes.BucketScript, buckets: list[Json]) -> None:
    for bucket in buckets:
        variables = _variables(node, bucket)
        has_gap = any(value is None or math.isnan(value) for value in variables.values())
        if has_gap and node.gap_policy != "insert_zeros":
            continue
        if (value := node.script.number(params=variables)) is not None:
            _put_value(node, bucket, value)


@_apply.register
def _bucket_selector(node: nodes.BucketSelector, buckets: list[Json]) -> list[Json]:
    return [bucket for bucket in buckets if node.script.test(params=_variables(node, bucket))]


@_apply.register
def _bucket_sort(node: nodes.BucketSort, buckets: list[Json]) -> list[Json]:
    """A bucket without a value sorts last, and one without any of them is dropped."""
    if node.order:
        columns = [
            _sort_column(each.path, node.gap_policy, buckets) * (-1 if each.descending else 1)
            for each in node.order
        ]
        kept = np.logical_or.reduce(~np.isnan(columns))
        buckets = [buckets[index] for index in np.lexsort(columns[::-1]).tolist() if kept[index]]
    return buckets[node.skip :][: node.size]


def _sort_column(path: Path, gap_policy: str, buckets: list[Json]) -> F64:
    if path.output != "_key":
        return np.array([read(bucket, path, gap_policy) for bucket in buckets], np.float64)
    keys = [bucket.get("key", position) for position, bucket in enumerate(buckets)]
    keys = [
        [(part is not None, part) for part in key.values()] if isinstance(key, dict) else key for key in keys
    ]
    return np.argsort(sorted(range(len(keys)), key=keys.__getitem__)).astype(np.float64)


@_apply.register
def _sibling(node: nodes.Sibling, buckets: list[Json]) -> None:
    for bucket in buckets:
        result = bucket
        for name in node.over:
            result = result[name]
        spend(len(result["buckets"]) * 5 * PYTHON_STEP)
        found = [(key, read(inner, node.path, node.gap_policy)) for key, inner in buckets_in(result)]
        _put(
            node,
            bucket,
            _sum_up(
                node, [(key, value) for key, value in found if value is not None and not math.isnan(value)]
            ),
        )


def _sum_up(node: nodes.Sibling, found: list[tuple[str, float]]) -> Json:
    values, statistic = np.array([value for _, value in found]), node.kind.removesuffix("_bucket")
    if statistic == "percentiles":
        ordered = np.sort(values).tolist() or [math.nan]
        nearest = (ordered[int(percent / 100 * (len(ordered) - 1) + 0.5)] for percent in node.percents)
        return statistics.percentiles_result(node.percents, nearest, node.format, node.keyed)
    groups = np.zeros(len(values), np.int64)
    summary = grouped.Summary.of(groups, values, 1)
    if statistic == "extended_stats":
        numbers = statistics.spread_statistics(summary, grouped.sums(groups, values * values, 1), node.sigma)
    else:
        numbers = statistics.plain_statistics(summary)
    if statistic not in numbers:
        return statistics.stats_result(statistics.rows_of(numbers)[0], node.format)
    (result,) = value_results(numbers[statistic].tolist(), node.format)
    if statistic in ("min", "max"):
        result["keys"] = [key for key, value in found if value == result["value"]]
    return result
