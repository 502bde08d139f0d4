"""The curves by which a score falls with distance, for `function_score` and for scripts."""

from typing import Any

import numpy as np


def curve_constant(shape: str, scale: Any, decay: Any) -> Any:
    """What makes the curve `shape` fall to `decay` at the distance `scale`."""
    if shape == "gauss":
        return 0.5 * np.float64(scale) ** 2 / np.log(decay)
    return np.log(decay) / scale if shape == "exp" else scale / (1 - np.float64(decay))


def decayed(shape: str, distance: Any, constant: Any) -> Any:
    if shape == "gauss":
        return np.exp(0.5 * distance**2 / constant)
    if shape == "exp":
        return np.exp(constant * distance)
    return np.maximum(0.0, (constant - distance) / constant)


def beyond(offset: Any, distance: Any) -> Any:
    """The part of a distance, in either direction, that lies outside `offset`."""
    return np.maximum(0.0, np.abs(distance) - np.float64(offset))
