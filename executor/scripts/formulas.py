"""The functions of `function_score`: their values, their greatest value in a segment, and their words."""

from __future__ import annotations

from collections.abc import Callable
from functools import singledispatch
from typing import Any

import numpy as np

from esplan.executor.columns import column_at
from esplan.executor.computed import ByValue, Run, Scored
from esplan.executor.explanation import Explanation, match
from esplan.executor.scripts import randomness
from esplan.executor.scripts.scores import explain_script, few_valued_column, script_ceiling, script_scores
from esplan.planner.queries.function_score import Decay, FieldFactor, Random
from esplan.planner.scripts.compiled import CompiledScript
from esplan.planner.scripts.decay import beyond, curve_constant, decayed
from esplan.runtime.arrays import F64, Array
from esplan.runtime.errors import EsplanError
from esplan.runtime.ragged import starts_of
from esplan.schema import geo
from esplan.schema.dates.civil import NANOS_PER_MILLI
from esplan.schema.distances import arc_distance
from esplan.schema.numbers import java_double
from esplan.storage.column import Column
from esplan.storage.terms import Terms

_NO_ROWS = np.empty(0, np.int32)
_MODIFIERS: dict[str, Callable[[Any], Any]] = {
    "none": lambda x: x,
    "log": np.log10,
    "log1p": lambda x: np.log10(x + 1),
    "log2p": lambda x: np.log10(x + 2),
    "ln": np.log,
    "ln1p": np.log1p,
    "ln2p": lambda x: np.log1p(x + 1),
    "square": np.square,
    "sqrt": np.sqrt,
    "reciprocal": lambda x: 1 / x,
}


@singledispatch
def evaluate(formula: Any, run: Run, matches: Scored) -> F64:
    """The function's value for each match."""
    raise TypeError(f"no function for {formula}")


@singledispatch
def greatest(formula: Any, run: Run) -> float | None:
    """No value in the segment is above this. None if the function may fail, or a bound costs too much."""
    return 1.0


@singledispatch
def by_value(formula: Any, run: Run) -> ByValue | None:
    """The function's values, if they follow from one field with few. Requires that it has a `greatest`."""
    return None


@singledispatch
def explain(formula: Any, run: Run, row: int, value: float, inner: Explanation, name: str) -> Explanation:
    """`inner` explains the query's score, and `name` is the function's `_name` as it is printed."""
    return match(value, _with_name(str(formula).removesuffix(")"), name))


def _with_name(unclosed: str, name: str) -> str:
    return f"{unclosed}, {name[1:]}" if name else f"{unclosed})"


def _numbers(run: Run, name: str, rows: Array = _NO_ROWS) -> tuple[Column, Array] | None:
    """A field's column and distinct values, with dates in milliseconds. A runtime field has only `rows`."""
    field = run.searcher.mapping.field(name)
    column = field and column_at(run.searcher, run.leaf, field, rows)
    if not field or not column or isinstance(column.values, Terms) or not len(column.values):
        return None
    return column, column.values // NANOS_PER_MILLI if field.nanos else column.values


def _by_ordinal(function: Callable[[Array], F64], values: Array, ordinals: Array, absent: float) -> F64:
    """Worked out for each distinct value or for each row, whichever are fewer."""
    if len(values) < len(ordinals):
        return np.append(function(values), absent).take(ordinals)
    return np.where(ordinals < len(values), function(values.take(ordinals, mode="clip")), absent)


def _modified(formula: FieldFactor, values: Any) -> F64:
    result: F64 = _MODIFIERS[formula.modifier](np.asarray(values, np.float64) * formula.factor)
    return result


@evaluate.register
def _evaluate_factor(formula: FieldFactor, run: Run, matches: Scored) -> F64:
    absent = np.nan if formula.missing is None else float(_modified(formula, formula.missing))
    if found := _numbers(run, formula.field, matches.rows):
        ordinals = found[0].least_ordinals(matches.rows)
        results = _by_ordinal(lambda values: _modified(formula, values), found[1], ordinals, absent)
    else:
        results = np.full(len(matches.rows), absent)
    if not results.min() >= 0:
        place = int((results >= 0).argmin())
        held = found[0].values_of(matches.rows[place]) if found else []
        _refuse_factor(formula, held[0] if held else formula.missing, results[place])
    return results


def _refuse_factor(formula: FieldFactor, value: float | None, result: float) -> None:
    """A NaN passes here, and is refused only if it reaches the final score."""
    if value is None:
        help = "give the function a `missing` value"
        raise EsplanError(f"Missing value for field [{formula.field}]", "exception", help=help)
    if result < 0:
        got = f"but got: [{java_double(result)}] for field value: [{java_double(value)}]"
        log = formula.modifier
        advice = f"; consider using {log}1p or {log}2p instead of {log} to avoid negative scores"
        raise EsplanError(
            f"field value function must not produce negative scores, {got}{advice * (log in ('ln', 'log'))}"
        )


@greatest.register
def _greatest_factor(formula: FieldFactor, run: Run) -> float | None:
    found = _numbers(run, formula.field)
    if found is None or found[0].starts is not None:
        return None
    column, values = found
    ends = [values[0], values[-1]]  # Between them each modifier runs one way, unless they lie around zero.
    if _has_gaps(column):
        ends.append(np.nan if formula.missing is None else formula.missing)
    results = _modified(formula, ends)
    return float(results.max()) if values[0] >= 0 and results.min() >= 0 else None


@by_value.register
def _factor_by_value(formula: FieldFactor, run: Run) -> ByValue | None:
    if not (few_valued_column(formula.field, run) and (found := _numbers(run, formula.field))):
        return None
    column, values = found
    missing = formula.missing if _has_gaps(column) and formula.missing is not None else values[0]
    return ByValue(column, _modified(formula, np.append(values, missing)))


def _has_gaps(column: Column) -> bool:
    return bool(column.before[-1] < column.row_count)


@explain.register
def _explain_factor(
    formula: FieldFactor, run: Run, row: int, value: float, inner: Explanation, name: str
) -> Explanation:
    return match(value, f"field value function{name}: {formula}")


def _distances(formula: Decay, values: Array) -> F64:
    if isinstance(formula.origin, tuple):
        gaps = arc_distance(*formula.origin, *geo.decode(values))
    else:
        gaps = values.astype(np.float64) - formula.origin
    distances: F64 = beyond(formula.offset, gaps)
    return distances


def _constant(formula: Decay) -> Any:
    return curve_constant(formula.shape, formula.scale, formula.decay)


@evaluate.register
def _evaluate_decay(formula: Decay, run: Run, matches: Scored) -> F64:
    """A document without a value is at the origin."""

    def curve(distances: Array) -> F64:
        scores: F64 = decayed(formula.shape, distances, _constant(formula))
        return scores

    if (found := _numbers(run, formula.field, matches.rows)) is None:
        return np.ones(len(matches.rows))
    column, values = found
    if column.starts is None:
        return _by_ordinal(
            lambda held: curve(_distances(formula, held)), values, column.ords.take(matches.rows), 1
        )
    rows, ordinals = column.pairs(matches.rows)
    places, distances = matches.rows.searchsorted(rows), _distances(formula, values.take(ordinals))
    return curve(_select(formula.mode, places, distances, len(matches.rows)))


@by_value.register
def _decay_by_value(formula: Decay, run: Run) -> ByValue | None:
    if not (few_valued_column(formula.field, run) and (found := _numbers(run, formula.field))):
        return None
    curve = decayed(formula.shape, _distances(formula, found[1]), _constant(formula))
    return ByValue(found[0], np.append(curve, 1))


def _select(mode: str, places: Array, distances: F64, count: int) -> F64:
    """One distance from each place's several, or 0 if it has none. Places ascend."""
    counts = np.bincount(places, minlength=count)
    if mode in ("sum", "avg"):
        sums = np.bincount(places, distances, count).astype(np.float64)
        return sums if mode == "sum" else sums / np.maximum(counts, 1)
    ordered = np.append(distances[np.lexsort((distances, places))], 0)
    first = starts_of(counts)[:-1]
    last = first + counts - 1
    middle = (first + last) // 2, (first + last + 1) // 2
    low, high = {"min": (first, first), "max": (last, last), "median": middle}[mode]
    return np.where(counts > 0, (ordered[low] + ordered[high]) / 2, 0)


@explain.register
def _explain_decay(
    formula: Decay, run: Run, row: int, value: float, inner: Explanation, name: str
) -> Explanation:
    found = _numbers(run, formula.field, np.array([row], np.int32))
    held = found[1].take(found[0].ordinals_of(row)).tolist() if found else []
    offset = f"{java_double(formula.offset)}(=offset), 0)"
    if isinstance(formula.origin, tuple):
        origin, *points = (
            ", ".join(map(java_double, point)) for point in (formula.origin, *map(geo.decode, held))
        )
        parts = [
            f"Math.max(arcDistance({point}(=doc value),{origin}(=origin)) - {offset}" for point in points
        ]
        distance = f"{formula.mode.upper()} of: [{', '.join(parts) or '0.0'}]"
    else:
        origin = java_double(formula.origin)
        parts = [
            f"Math.max(Math.abs({java_double(x)}(=doc value) - {origin}(=origin))) - {offset}" for x in held
        ]
        distance = f"{formula.mode.upper()}[{', '.join(parts) or '0.0'}]"
    constant = _constant(formula)
    words = {
        "gauss": f"exp(-0.5*pow({distance},2.0)/{java_double(-constant)}",
        "exp": f"exp(- {distance} * {java_double(-constant)}",
        "linear": f"max(0.0, (({java_double(constant)} - {distance})/{java_double(constant)}",
    }[formula.shape]
    return match(value, f"Function for field {formula.field}:", match(value, _with_name(words, name)))


@evaluate.register
def _evaluate_random(formula: Random, run: Run, matches: Scored) -> F64:
    seed = randomness.salted(formula.seed, run.searcher)
    if formula.field is None:
        return randomness.of_numbers(matches.rows + run.leaf.base, seed)
    field = run.searcher.mapping.field(formula.field)
    column = column_at(run.searcher, run.leaf, field, matches.rows) if field else None
    if column is None:
        return np.full(len(matches.rows), randomness.fraction(seed))
    used, places = np.unique(column.least_ordinals(matches.rows), return_inverse=True)
    values = column.take(used[used < len(column.values)])
    texts = [x if type(x) is bytes else java_double(x) if type(x) is float else str(x) for x in values]
    return np.append(randomness.of_texts(texts, seed), randomness.fraction(seed)).take(places)


@evaluate.register
def _evaluate_script(formula: CompiledScript, run: Run, matches: Scored) -> F64:
    results = script_scores(formula, run, matches)
    if (results < 0).any():
        got = java_double(results[results < 0][0])
        raise EsplanError(f"script score function must not produce negative scores, but got: [{got}]")
    return results


@greatest.register
def _greatest_script(formula: CompiledScript, run: Run) -> float | None:
    ceiling = None if formula.needs_score else script_ceiling(formula, run)
    return ceiling.addend if ceiling else None


@explain.register
def _explain_script(
    formula: CompiledScript, run: Run, row: int, value: float, inner: Explanation, name: str
) -> Explanation:
    return explain_script(formula, value, inner, name)
