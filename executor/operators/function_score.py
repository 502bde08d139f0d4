"""function_score: the functions' values are combined with each other, and then with the query's score."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from esplan.executor.computed import Ceiling, Run, Scored, compute, explain_computed, score_ceiling
from esplan.executor.explanation import Explanation, match, no_match
from esplan.planner.physical import Operator
from esplan.planner.queries.function_score import Function, FunctionScore
from esplan.runtime import bitsets
from esplan.runtime.arrays import F64, Array, Bools
from esplan.runtime.errors import EsplanError
from esplan.runtime.patience import spend
from esplan.schema.numbers import FLOAT32_MAX, java_float

_STEPS_PER_VALUE = 8
_SCORE_MODES: dict[str, Callable[[Any, Any], Any]] = {
    "multiply": np.multiply,
    "sum": np.add,
    "avg": np.add,
    "max": np.maximum,
    "min": np.minimum,
    "first": lambda earlier, later: earlier,
}
_BOOST_MODES: dict[str, Callable[[Any, Any], Any]] = {
    **_SCORE_MODES,
    "avg": lambda score, factor: (score + factor) / 2,
    "replace": lambda score, factor: factor,
}
_BOOST_WORDS = {
    "multiply": "function score, product of:",
    "sum": "sum of",
    "avg": "avg of",
    "min": "min of",
    "max": "max of:",
}


@compute.register
def _compute(query: FunctionScore, run: Run) -> Scored:
    matches = run.searcher.scored(run.operator.children[0], run.leaf, run.within)
    if query.functions and len(matches.rows):
        spend(_STEPS_PER_VALUE * len(matches.rows) * len(query.functions))
        with np.errstate(all="ignore"):
            matches = Scored(matches.rows, _boosted(query, matches.scores, _factors(query, run, matches)))
        if not matches.scores.min() >= 0:
            place = int((matches.scores >= 0).argmin())
            got = f"{java_float(matches.scores[place])} for doc: {matches.rows[place]}"
            rule = "score must be a non-negative real number"
            raise EsplanError(f"function score query returned an invalid score: {got}; {rule}")
    return at_least(query.min_score, matches)


def at_least(min_score: float | None, matches: Scored) -> Scored:
    return matches if min_score is None else _chosen(matches, (matches.scores >= min_score).nonzero()[0])


def _chosen(matches: Scored, places: Array | slice) -> Scored:
    return Scored(matches.rows[places], matches.scores[places])


def _boosted(query: FunctionScore, scores: Any, factors: Any) -> Any:
    return _BOOST_MODES[query.boost_mode](scores, np.minimum(factors, query.max_boost)).astype(np.float32)


def _filtered(query: FunctionScore, run: Run) -> Iterator[tuple[Function, Operator | None]]:
    plans = iter(run.operator.children[1:])
    return (
        (function, next(plans) if only else None)
        for function, only in zip(query.functions, query.filters, strict=True)
    )


def _passing(only: Operator, run: Run, matches: Scored) -> Bools:
    """A filter sees only the matches, since it may be a script that fails on other rows."""
    within = bitsets.from_docs(matches.rows, run.leaf.segment.row_count)
    return bitsets.contains(run.searcher.matching(only, run.leaf, within), matches.rows)


def _weight(function: Function) -> float:
    return 1.0 if function.weight is None else function.weight


def _values(function: Function, run: Run, matches: Scored) -> F64:
    from esplan.executor.scripts.formulas import evaluate

    values = evaluate(function.formula, run, matches) if function.formula else np.ones(len(matches.rows))
    return values if function.weight is None else values * function.weight


def _factors(query: FunctionScore, run: Run, matches: Scored) -> F64:
    """1 where no function applies. No function sees a document that it does not apply to."""
    if query.filters == (None,):
        return _values(query.functions[0], run, matches)
    count, mode = len(matches.rows), query.score_mode
    factors, weights, seen = np.ones(count), np.zeros(count), np.zeros(count, np.bool_)
    for function, only in _filtered(query, run):
        applies = ~seen if mode == "first" else np.ones(count, np.bool_)
        if only:
            applies &= _passing(only, run, matches)
        if applies.any():
            places: Array | slice = slice(None) if applies.all() else applies.nonzero()[0]
            values = _values(function, run, _chosen(matches, places))
            factors[places] = np.where(seen[places], _SCORE_MODES[mode](factors[places], values), values)
            weights[places] += _weight(function)
            seen |= applies
    if mode in ("sum", "avg"):
        return np.where(weights == 0, 1, factors / weights if mode == "avg" else factors)
    return factors


@score_ceiling.register
def _ceiling(query: FunctionScore, run: Run) -> Ceiling | None:
    from esplan.executor.scripts.formulas import by_value, greatest
    from esplan.executor.scripts.scores import SLACK

    if query.min_score is not None or query.max_boost < 0 or not query.functions:
        return None
    tops, mode = [], query.score_mode
    for function, only in zip(query.functions, query.filters, strict=True):
        with np.errstate(all="ignore"):
            top = greatest(function.formula, run)
        if top is None or not math.isfinite(top):
            return None
        top *= 1 if mode == "avg" else _weight(function)
        tops.append(max(top, 1) if only or function.weight == 0 else top)
    if query.boost_mode == "multiply" and (mode == "multiply" or query.filters == (None,)):
        for at, (function, only) in enumerate(zip(query.functions, query.filters, strict=True)):
            with np.errstate(all="ignore"):
                table = None if only or function.weight == 0 else by_value(function.formula, run)
            if table:
                return Ceiling(math.prod([*tops[:at], _weight(function), *tops[at + 1 :]]) * SLACK, 0, table)
    top = math.prod(tops) if mode == "multiply" else sum(tops) if mode == "sum" else max(tops)
    top = min(top * SLACK, query.max_boost, FLOAT32_MAX)
    lines = {"multiply": (top, 0.0), "replace": (0.0, top), "min": (1.0, 0.0), "avg": (SLACK / 2, top / 2)}
    return Ceiling(*lines.get(query.boost_mode, (SLACK, top)))


@explain_computed.register
def _explain(query: FunctionScore, run: Run, row: int, score: np.float32 | None) -> Explanation:
    result = inner = run.searcher.explain(run.operator.children[0], run.leaf, row)
    if inner.matched and query.functions:
        with np.errstate(all="ignore"):
            result = _explain_boost(
                query, run, Scored(np.array([row], np.int32), np.array([inner.value], np.float32)), inner
            )
    return explain_min_score(query.min_score, result)


def explain_min_score(min_score: float | None, result: Explanation) -> Explanation:
    if result.matched and min_score is not None and min_score > np.float32(result.value):
        got = f"expected at least {java_float(min_score)} but got {java_float(result.value)}"
        return no_match(f"Score value is too low, {got}", result)
    return result


def _explain_boost(query: FunctionScore, run: Run, hit: Scored, inner: Explanation) -> Explanation:
    parts = [
        _explain_function(function, only, run, hit, inner)
        for function, only in _filtered(query, run)
        if not only or _passing(only, run, hit)[0]
    ]
    factors = _factors(query, run, hit)
    if query.filters == (None,):
        combined = parts[0]
    elif parts:
        combined = match(factors[0], f"function score, score mode [{query.score_mode}]", *parts)
    else:
        combined = match(1.0, "No function matched")
    capped = match(min(factors[0], query.max_boost), "min of:", combined, match(query.max_boost, "maxBoost"))
    if query.boost_mode == "replace":
        return capped
    return match(_boosted(query, hit.scores, factors)[0], _BOOST_WORDS[query.boost_mode], inner, capped)


def _explain_function(
    function: Function, only: Operator | None, run: Run, hit: Scored, inner: Explanation
) -> Explanation:
    from esplan.executor.scripts.formulas import evaluate, explain

    name = "" if function.name is None else f"(_name: {function.name})"
    if function.formula:
        value = float(evaluate(function.formula, run, hit)[0])
        result = explain(function.formula, run, int(hit.rows[0]), value, inner, name)
    else:
        result = match(1.0, f"constant score 1.0{name} - no function provided")
    if function.weight is not None:
        result = match(
            result.value * function.weight, "product of:", result, match(function.weight, "weight")
        )
    if only:
        return match(
            result.value, "function score, product of:", match(1.0, f"match filter: {only.query}"), result
        )
    return result
