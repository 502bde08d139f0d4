"""How significant a term is in a bucket, measured against a background."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from esplan.planner.aggregations.terms import Heuristic
from esplan.runtime.arrays import F64, Array
from esplan.runtime.errors import EsplanError
from esplan.runtime.patience import PYTHON_STEP, spend


class Frequencies(NamedTuple):
    """For each term: the documents that have it and all documents, in the bucket and in the background."""

    subset_freq: Array
    subset_size: Array
    superset_freq: Array
    superset_size: Array


def score(heuristic: Heuristic, frequencies: Frequencies) -> F64:
    if heuristic.background_is_superset and heuristic.name in _CONTINGENT:
        _require_superset(frequencies)
    return _SCORERS[heuristic.name](
        heuristic, Frequencies(*(each.astype(np.float64) for each in frequencies))
    )


def _require_superset(counts: Frequencies) -> None:
    for broken, what in (
        (counts.subset_freq > counts.superset_freq, "subsetFreq > supersetFreq"),
        (counts.subset_size > counts.superset_size, "subsetSize > supersetSize"),
    ):
        if broken.any():
            advice = (
                "If you provided a background filter, then make sure to set [background_is_superset] to false"
            )
            raise EsplanError(f"{what}. {advice}")


def _jlh(heuristic: Heuristic, counts: Frequencies) -> F64:
    here = counts.subset_freq / counts.subset_size
    overall = np.maximum(counts.superset_freq, 1) / counts.superset_size
    return np.where(here > overall, (here - overall) * (here / overall), 0.0)


def _percentage(heuristic: Heuristic, counts: Frequencies) -> F64:
    return np.where(counts.superset_freq > 0, counts.subset_freq / counts.superset_freq, 0.0)


def _contingency(heuristic: Heuristic, counts: Frequencies) -> F64:
    """`table[t][b]` counts documents with (1) or without (0) the term, in (1) or outside (0) the bucket."""
    outside_freq, outside_size = counts.superset_freq, counts.superset_size
    if heuristic.background_is_superset:
        outside_freq, outside_size = outside_freq - counts.subset_freq, outside_size - counts.subset_size
    return np.array(
        [
            [outside_size - outside_freq, counts.subset_size - counts.subset_freq],
            [outside_freq, counts.subset_freq],
        ]
    )


def _unless_rarer(heuristic: Heuristic, table: F64, scores: F64) -> F64:
    outside, inside = table[1] / table.sum(axis=0)
    return scores if heuristic.include_negatives else np.where(inside < outside, -np.inf, scores)


def _chi_square(heuristic: Heuristic, counts: Frequencies) -> F64:
    table = _contingency(heuristic, counts)
    margins = table.sum(axis=0).prod(axis=0) * table.sum(axis=1).prod(axis=0)
    determinant = table[1, 1] * table[0, 0] - table[0, 1] * table[1, 0]
    return _unless_rarer(heuristic, table, table.sum(axis=(0, 1)) * determinant**2 / margins)


def _mutual_information(heuristic: Heuristic, counts: Frequencies) -> F64:
    table = _contingency(heuristic, counts)
    total = table.sum(axis=(0, 1))
    expected = table.sum(axis=1, keepdims=True) * table.sum(axis=0, keepdims=True)
    bits = np.where(table > 0, table / total * np.log2(total * table / expected), 0.0)
    return _unless_rarer(heuristic, table, bits.sum(axis=(0, 1)))


def _normalized_distance(heuristic: Heuristic, counts: Frequencies) -> F64:
    table = _contingency(heuristic, counts)
    with_term, in_bucket, both = table[1].sum(axis=0), table[:, 1].sum(axis=0), table[1, 1]
    larger, smaller = np.maximum(with_term, in_bucket), np.minimum(with_term, in_bucket)
    distance = (np.log(larger) - np.log(both)) / (np.log(table.sum(axis=(0, 1))) - np.log(smaller))
    return np.where(both == 0, 0.0, np.where(larger == both, 1.0, np.exp(-distance)))


def _scripted(heuristic: Heuristic, counts: Frequencies) -> F64:
    assert heuristic.script is not None
    spend(len(counts.subset_freq) * 20 * PYTHON_STEP)
    names, rows = [f"_{name}" for name in counts._fields], np.array(counts, np.int64).T.tolist()
    return np.array(
        [heuristic.script.number(params=dict(zip(names, row, strict=True))) for row in rows], np.float64
    )


_CONTINGENT = {
    "chi_square": _chi_square,
    "mutual_information": _mutual_information,
    "gnd": _normalized_distance,
}
_SCORERS: dict[str, Callable[[Heuristic, Frequencies], F64]] = {
    "jlh": _jlh,
    "percentage": _percentage,
    "script_heuristic": _scripted,
    **_CONTINGENT,
}
