"""What `script_score` and the function of that name have in common."""

from __future__ import annotations

import numpy as np

from esplan.executor.computed import ByValue, Ceiling, Run, Scored
from esplan.executor.explanation import Explanation, match
from esplan.executor.scripts.rows import for_each, numbers
from esplan.planner.scripts.compiled import CompiledScript
from esplan.planner.scripts.library.scoring import ExplanationHolder
from esplan.runtime.arrays import F64
from esplan.runtime.errors import EsplanError
from esplan.storage.column import Column

SLACK = 1 + 1e-6  # lifts a bound above the rounding of float32 scores
_ROWS_PER_VALUE = 4


def script_scores(script: CompiledScript, run: Run, matches: Scored) -> F64:
    return numbers(script, run.searcher, run.leaf, matches.rows, matches.scores)


def script_ceiling(script: CompiledScript, run: Run) -> Ceiling | None:
    """Each value's `a` and the greatest `b`, for a script of the form `a * _score + b` over one field.

    It runs for one row of each of the field's values, at the scores 0 and 1.
    """
    name = script.program.linear_in
    column = few_valued_column(name, run) if name else None
    if column is None or column.rows_by_value is None:
        return None
    rows = column.rows_by_value[column.before[:-1]]
    if column.before[-1] < column.row_count:
        rows = np.append(rows, column.ords[: column.row_count].argmax())
    try:
        both = numbers(script, run.searcher, run.leaf, np.tile(rows, 2), np.repeat([0.0, 1.0], len(rows)))
    except EsplanError:
        return None  # Whether a match is among the rows that fail shows when they are scored.
    at_zero, at_one = both.reshape(2, -1)
    if not (np.isfinite(both).all() and at_zero.min() >= 0 and (at_one >= at_zero).all()):
        return None
    slopes = np.zeros(len(column.values) + 1)
    slopes[: len(rows)] = at_one * SLACK - at_zero
    return Ceiling(1.0, float(at_zero.max() * SLACK), ByValue(column, slopes))


def few_valued_column(name: str, run: Run) -> Column | None:
    """A stored column of single numbers, if working something out for each costs less than it may save."""
    field = run.searcher.mapping.field(name)
    if field is None or field.runtime or field.kind not in ("number", "date"):
        return None
    column, share = run.searcher.column(run.leaf, field), run.leaf.segment.row_count / run.searcher.row_count
    if column is None or column.starts is not None:
        return None
    return column if len(column.values) * _ROWS_PER_VALUE <= run.operator.cost * share else None


def explain_script(
    script: CompiledScript, value: float, inner: Explanation | None, name: str = ""
) -> Explanation:
    details = [match(inner.value, "_score: ", inner)] if inner else []
    return match(value, f'script score function{name}, computed with script:"{script}"', *details)


def self_description(script: CompiledScript, run: Run, hit: Scored) -> str | None:
    """What the script passes to `explanation.set` for one hit."""
    holder = ExplanationHolder()
    if "explanation" in script.program.used:
        for_each(script, run.searcher, run.leaf, hit.rows, hit.scores, explanation=holder)
    return holder.description
