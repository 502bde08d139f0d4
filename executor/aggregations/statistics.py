"""The numbers that follow from a summary, and how metrics and pipelines print them."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from esplan.executor.aggregations.grouped import Summary
from esplan.planner.aggregations.metrics import BOUNDS, SPREADS, STATS
from esplan.planner.aggregations.sources import Format
from esplan.runtime.arrays import F64, Array
from esplan.runtime.json import Json
from esplan.schema.numbers import java_double

Numbers = dict[str, Array]


def plain_statistics(summary: Summary) -> Numbers:
    return {**summary._asdict(), "avg": summary.sum / summary.count}


def spread_statistics(summary: Summary, squares: F64, sigma: float) -> Numbers:
    numbers = plain_statistics(summary) | {"sum_of_squares": squares}
    scatter = np.maximum(squares - summary.sum * summary.sum / summary.count, 0)
    for suffix, freedom in (
        ("", summary.count),
        ("_population", summary.count),
        ("_sampling", summary.count - 1),
    ):
        variance = numbers[f"variance{suffix}"] = scatter / freedom
        deviation = numbers[f"std_deviation{suffix}"] = np.sqrt(variance)
        numbers[f"std_upper{suffix}"] = numbers["avg"] + sigma * deviation
        numbers[f"std_lower{suffix}"] = numbers["avg"] - sigma * deviation
    return numbers


def rows_of(numbers: Numbers) -> list[Json]:
    """The same names with one number each, for every result."""
    return [
        dict(zip(numbers, row, strict=True))
        for row in zip(*(each.tolist() for each in numbers.values()), strict=True)
    ]


def spelled(value: float) -> float | str:
    """For JSON, with Java's word for what is not finite."""
    return value if math.isfinite(value) else java_double(value)


def value_results(values: Iterable[float], format: Format, name: str = "value") -> list[Json]:
    """A result for each number, which is null if that is not finite."""
    results: list[Json] = [{name: value if math.isfinite(value) else None} for value in values]
    if not format.codec.raw:
        for result in results:
            if result[name] is not None:
                result[f"{name}_as_string"] = format.text(result[name])
    return results


def shown(numbers: Json, names: Iterable[str], format: Format) -> Json:
    """The named numbers, and then their texts if the format has any."""
    result = {name: spelled(numbers[name]) for name in names}
    if format.codec.raw:
        return result
    return result | {f"{name}_as_string": _text(value, format) for name, value in result.items()}


def _text(value: float | str, format: Format) -> Any:
    return value if isinstance(value, str) else format.codec.format(value)


def stats_result(numbers: Json, format: Format) -> Json:
    """stats, or extended_stats if `numbers` has a spread."""
    extended = "variance" in numbers
    if not numbers["count"]:
        spread = {**dict.fromkeys(SPREADS), "std_deviation_bounds": dict.fromkeys(BOUNDS)} if extended else {}
        return {**dict.fromkeys(STATS), "count": 0, "sum": 0.0, **spread}
    result = {
        "count": numbers["count"],
        **shown(numbers, (*STATS[1:], *(SPREADS if extended else ())), format),
    }
    if extended:
        bounds = result["std_deviation_bounds"] = {name: spelled(numbers[f"std_{name}"]) for name in BOUNDS}
        if not format.codec.raw:
            result["std_deviation_bounds_as_string"] = {name: _text(bounds[name], format) for name in BOUNDS}
    return result


def percentiles_result(points: Iterable[float], values: Iterable[float], format: Format, keyed: bool) -> Json:
    entries = [
        {"key": point, **result} for point, result in zip(points, value_results(values, format), strict=True)
    ]
    if not keyed:
        return {"values": entries}
    return {
        "values": {
            java_double(entry["key"]) + name.removeprefix("value"): value
            for entry in entries
            for name, value in entry.items()
            if name != "key"
        }
    }
