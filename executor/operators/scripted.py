"""script, script_score and terms_set. The interpreter is imported only once a script runs."""

from __future__ import annotations

import numpy as np

from esplan.executor.computed import (
    NO_MATCHES,
    Ceiling,
    Run,
    Scored,
    compute,
    explain_computed,
    score_ceiling,
)
from esplan.executor.explanation import Explanation, match, no_match
from esplan.executor.operators.function_score import at_least, explain_min_score
from esplan.planner.queries.scripted import Covering, ScriptFilter, ScriptScore
from esplan.runtime import bitsets
from esplan.runtime.arrays import F32, F64, I32, U64
from esplan.runtime.errors import EsplanError
from esplan.schema.numbers import java_float


@compute.register
def _filter(query: ScriptFilter, run: Run) -> U64:
    from esplan.executor.scripts.rows import flags

    rows = bitsets.to_docs(run.within)
    passed = flags(query.script, run.searcher, run.leaf, rows)
    return bitsets.from_docs(rows.compress(passed), run.leaf.segment.row_count)


@compute.register
def _score(query: ScriptScore, run: Run) -> Scored:
    inner = run.operator.children[0]
    if query.script.needs_score:
        matches = run.searcher.scored(inner, run.leaf, run.within)
    else:
        matches = Scored(
            bitsets.to_docs(run.searcher.matching(inner, run.leaf, run.within)), NO_MATCHES.scores
        )
    if not len(matches.rows):
        return NO_MATCHES
    scores = _unboosted(query, run, matches)
    return at_least(query.min_score, Scored(matches.rows, scores * np.float32(run.operator.boost)))


def _unboosted(query: ScriptScore, run: Run, matches: Scored) -> F32:
    from esplan.executor.scripts.scores import script_scores

    with np.errstate(over="ignore"):
        scores = script_scores(query.script, run, matches).astype(np.float32)
    if not scores.min() >= 0:
        place = int((scores >= 0).argmin())
        got = f"[{java_float(scores[place])}] for doc [{matches.rows[place]}]"
        raise EsplanError(
            f"script_score script returned an invalid score {got}. Must be a non-negative score!"
        )
    return scores


@score_ceiling.register
def _score_ceiling(query: ScriptScore, run: Run) -> Ceiling | None:
    from esplan.executor.scripts.scores import script_ceiling

    if query.min_score is not None or not query.script.needs_score:
        return None
    ceiling, boost = script_ceiling(query.script, run), run.operator.boost
    return ceiling and Ceiling(ceiling.factor * boost, ceiling.addend * boost, ceiling.by_value)


@explain_computed.register
def _explain_score(query: ScriptScore, run: Run, row: int, score: np.float32 | None) -> Explanation:
    from esplan.executor.scripts.scores import explain_script, self_description

    inner = run.searcher.explain(run.operator.children[0], run.leaf, row)
    if not inner.matched:
        return inner
    hit = Scored(np.array([row], np.int32), np.array([inner.value], np.float32))
    value, used = _unboosted(query, run, hit)[0], inner if query.script.needs_score else None
    result = explain_script(query.script, float(value), used)
    if (description := self_description(query.script, run, hit)) is not None:
        result = match(value, description, *filter(None, [used]))
    if (boost := np.float32(run.operator.boost)) != 1:
        result = match(boost * value, "Boosted score, product of:", match(boost, "boost"), result)
    return explain_min_score(query.min_score, result)


@compute.register
def _covering(query: Covering, run: Run) -> Scored:
    clauses = [run.searcher.scored(clause, run.leaf, run.within) for clause in run.operator.children]
    every_row, every_score = map(np.concatenate, zip(*clauses, strict=True))
    rows, places, counts = np.unique(every_row, return_inverse=True, return_counts=True)
    enough = counts >= np.trunc(_minimums(query, run, rows))
    return Scored(rows[enough], np.bincount(places, every_score, len(rows))[enough].astype(np.float32))


def _minimums(query: Covering, run: Run, rows: I32) -> F64:
    """NaN for a document that names none, which then cannot match."""
    if not isinstance(query.minimum, str):
        from esplan.executor.scripts.rows import values

        return np.array(values(query.minimum, run.searcher, run.leaf, rows), np.float64)
    minimums = np.full(len(rows), np.nan)
    if column := run.searcher.column(run.leaf, query.minimum):
        ordinals = column.least_ordinals(rows)
        held = ordinals < len(column.values)
        minimums[held] = column.take(ordinals[held])
    return minimums


@explain_computed.register
def _explain_covering(query: Covering, run: Run, row: int, score: np.float32 | None) -> Explanation:
    minimum = _minimums(query, run, np.array([row], np.int32))[0]
    if np.isnan(minimum):
        return no_match("minimumNumberMatch has no value on the current document")
    clauses = [run.searcher.explain(clause, run.leaf, row) for clause in run.operator.children]
    matched, required = sum(clause.matched for clause in clauses), max(np.trunc(minimum), 1)
    tally = f"{matched} matches for {required:.0f} required matches"
    return no_match(tally, *clauses) if score is None else match(score, f"{tally}, sum of:", *clauses)
