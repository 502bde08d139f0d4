"""The keys of a histogram's buckets between two of them, empty ones included."""

from functools import lru_cache
from typing import TypeVar

import numpy as np

from esplan.executor.aggregations.keys import round_values
from esplan.executor.aggregations.scope import joined
from esplan.planner.aggregations.rounding import DateSteps, NumberSteps
from esplan.runtime.arrays import I64, Array, frozen
from esplan.runtime.patience import PYTHON_STEP, spend

Steps = NumberSteps | DateSteps
T = TypeVar("T", float, Array)

_LONGEST_STEP = 1.1  # Of the usual length of a calendar unit, clock changes included.


def rounded(steps: Steps, values: Array) -> Array:
    distinct, places = np.unique(values, return_inverse=True)
    return np.asarray(round_values(steps, distinct))[places]


def fewest_buckets(steps: Steps, lows: T, highs: T) -> T:
    """No more than there are between each pair of keys, and known before any is made."""
    longest = steps.width if isinstance(steps, NumberSteps) else steps.usual_millis * _LONGEST_STEP
    return (highs * 1.0 - lows) / longest  # Whole numbers could overflow.


def timeline(steps: Steps, lows: Array, highs: Array) -> Array:
    """Ascending keys, among which are all from each of `lows` to its `highs`."""
    if len(lows) > 1:
        order = lows.argsort()
        lows, reach = lows[order], np.maximum.accumulate(highs[order])
        apart = lows[1:] > reach[:-1]
        lows, highs = lows[np.append(True, apart)], reach[np.append(apart, True)]
    spend(len(lows) * 20 * PYTHON_STEP)
    return joined(
        [stretch(steps, *ends) for ends in zip(lows.tolist(), highs.tolist(), strict=True)], lows.dtype.type
    )


def stretch(steps: Steps, low: float, high: float) -> Array:
    """The keys from `low` to `high`, which are keys too."""
    if isinstance(steps, NumberSteps):
        slots: Array = np.rint((low - steps.offset) / steps.width) + np.arange(
            round((high - low) / steps.width) + 1
        )
        return slots * steps.width + steps.offset
    # Asking for a round span makes it likely that the next request asks for the same.
    first, last = int(low), int(high)
    span = 1 << (last - first).bit_length()
    keys = _date_keys(steps, first - first % span, last - last % span + span)
    return keys[keys.searchsorted(first) : keys.searchsorted(last, "right")]


@lru_cache(maxsize=64)
def _date_keys(steps: DateSteps, low: int, high: int) -> I64:
    spend((high - low) // steps.usual_millis * 10 * PYTHON_STEP)
    return frozen(np.array([key for key in steps.rounding.edges(low, high) if abs(key) < 2**63], np.int64))
