"""`MovingFunctions`: statistics of a window of buckets. NaN stands for a gap, and is skipped."""

import math
from typing import Any

import numpy as np

from esplan.grammar.painless.faults import Thrown
from esplan.planner.scripts.budget import budget
from esplan.planner.scripts.casts import caster
from esplan.planner.scripts.members import static
from esplan.planner.scripts.values import elements

_PADDING = 1e-10  # keeps a multiplicative season from dividing by zero


def _present(values: Any) -> list[Any]:
    window = elements(values)
    budget.work(len(window))
    return [value for value in map(caster("double"), window) if not math.isnan(value)]


static("MovingFunctions.max")(lambda values: max(_present(values), default=math.nan))
static("MovingFunctions.min")(lambda values: min(_present(values), default=math.nan))
static("MovingFunctions.sum")(lambda values: sum(_present(values), 0.0))


@static("MovingFunctions.unweightedAvg")
def _mean(values: Any) -> Any:
    present = _present(values)
    return sum(present) / len(present) if present else math.nan


@static("MovingFunctions.stdDev")
def _deviation(values: Any, mean: float) -> Any:
    return np.sqrt(_mean([(value - mean) ** 2 for value in _present(values)]))


@static("MovingFunctions.linearWeightedAvg")
def _linear_mean(values: Any) -> Any:
    present = _present(values)
    weights = len(present) * (len(present) + 1) // 2
    return sum(age * value for age, value in enumerate(present, 1)) / weights if present else math.nan


@static("MovingFunctions.ewma")
def _exponential_mean(values: Any, alpha: float) -> Any:
    level, *rest = _present(values) or [math.nan]
    for value in rest:
        level = value * alpha + level * (1 - alpha)
    return level


@static("MovingFunctions.holt")
def _holt(values: Any, alpha: float, beta: float) -> Any:
    level, *rest = _present(values) or [math.nan]
    trend = 0.0
    for value in rest:
        before, level = level, alpha * value + (1 - alpha) * (level + trend)
        trend = beta * (level - before) + (1 - beta) * trend
    return level


@static("MovingFunctions.holtWinters")
def _holt_winters(values: Any, alpha: float, beta: float, gamma: float, period: int, multiply: bool) -> Any:
    size = len(elements(values))
    if size and (size < 2 * period or period < 1):
        need = "Holt-Winters aggregation requires at least (2 * period == 2 * "
        raise Thrown(
            f"{need}{period} == {2 * period}) data-points to function.  Only [{size}] were provided."
        )
    if not (present := _present(values)):
        return math.nan
    series = np.zeros(size)
    series[: len(present)] = np.array(present) + _PADDING * multiply
    level, trend = series[:period].sum() / period, 0.0
    season = series / level if level else np.zeros(size)
    for i in range(period, size):
        before, then = level, season[i - period]
        level = alpha * (series[i] / then if multiply else series[i] - then) + (1 - alpha) * (level + trend)
        last_trend, trend = trend, beta * (level - before) + (1 - beta) * trend
        seen = series[i] / (before + last_trend) if multiply else series[i] - (before - last_trend)
        season[i] = gamma * seen + (1 - gamma) * then
    return (level + trend) * season[size - period] if multiply else level + trend + season[size - period]
