"""Explanations, read from the plan: each operator is run again on just the rows in question."""

from __future__ import annotations

from functools import cached_property, singledispatch
from typing import TYPE_CHECKING

import numpy as np

from esplan.executor.bm25 import explain_score, explain_term, explain_weight, norms_of
from esplan.executor.computed import Run, explain_computed, explain_constant
from esplan.executor.core import driver
from esplan.executor.explanation import Explanation, match, no_match
from esplan.planner import physical
from esplan.planner.physical import Operator
from esplan.planner.similarity import TermWeight
from esplan.runtime import bitsets
from esplan.runtime.arrays import U64, Array, frozen
from esplan.schema.numbers import java_float
from esplan.storage.snapshot import Leaf

if TYPE_CHECKING:
    from esplan.executor.searcher import Searcher

Score = np.float32 | None

_NO_TERM = no_match("no matching term")


class Explainer:
    """Explains some rows of one leaf. Where `scoring` is off, a match is worth 1, as in Lucene."""

    def __init__(self, searcher: Searcher, leaf: Leaf, rows: Array) -> None:
        self.searcher, self.leaf, self._rows = searcher, leaf, rows
        self._figures: dict[tuple[Operator, bool], dict[int, np.float32]] = {}
        self._terms: dict[Operator, dict[int, Explanation]] = {}

    @cached_property
    def within(self) -> U64:
        return frozen(bitsets.from_docs(self._rows, self.leaf.segment.row_count))

    def recall(self, plan: Operator, scores: dict[int, np.float32]) -> None:
        """Take the scores that `plan` has already given all the rows."""
        self._figures[plan, False] = scores

    def explain(self, plan: Operator, row: int, scoring: bool = True) -> Explanation:
        if scoring and type(plan) is physical.TermScan and plan.weight:
            return (self._terms.get(plan) or self._explain_term(plan, plan.weight))[row]
        score = self.figure(plan, row)
        if scoring:
            return _explain(plan, self, row, score)
        return explain_constant(plan.query, row, None if score is None else np.float32(1))

    def figure(self, plan: Operator, row: int, frequency: bool = False) -> Score:
        """The row's score, or its frequency, or None if it does not match."""
        if (plan, frequency) not in self._figures:
            rows, values = driver.scored(self.searcher, plan, self.leaf, self.within, frequencies=frequency)
            self._figures[plan, frequency] = dict(zip(rows.tolist(), values, strict=True))
        return self._figures[plan, frequency].get(row)

    def _explain_term(self, plan: physical.TermScan, weight: TermWeight) -> dict[int, Explanation]:
        """By row. The frequencies and the formula are the kernel's, so there is no need to run it."""
        query, rows = plan.query, self._rows
        found = self._terms[plan] = dict.fromkeys(rows.tolist(), _NO_TERM)
        if (term := self.searcher.atlas.ordinal(self.leaf, query.field, query.text)) is not None:
            postings = self.leaf.segment.postings[query.field]
            text, norms = str(query), norms_of(postings, rows).tolist()
            for row, freq, norm in zip(rows.tolist(), postings.freqs_at(term, rows), norms, strict=True):
                if freq:
                    found[row] = explain_weight(text, row, explain_term(weight, freq, norm))
        return found


@singledispatch
def _explain(plan: Operator, explainer: Explainer, row: int, score: Score) -> Explanation:
    return explain_constant(plan.query, row, score)


@_explain.register
def _no_rows(plan: physical.NoRows, explainer: Explainer, row: int, score: Score) -> Explanation:
    return no_match(getattr(plan.query, "reason", ""))


@_explain.register
def _computed(plan: physical.Computed, explainer: Explainer, row: int, score: Score) -> Explanation:
    return explain_computed(
        plan.query, Run(plan, explainer.searcher, explainer.leaf, explainer.within), row, score
    )


@_explain.register
def _unscored_term(plan: physical.TermScan, explainer: Explainer, row: int, score: Score) -> Explanation:
    return _NO_TERM if score is None else explain_constant(plan.query, row, score)


@_explain.register
def _phrase(plan: physical.PhraseScan, explainer: Explainer, row: int, score: Score) -> Explanation:
    if score is None:
        has_terms = explainer.figure(plan.candidates, row) is not None
        return no_match("no matching phrase" if has_terms else "no matching terms")
    if plan.weight is None:
        return explain_constant(plan.query, row, score)
    freq = float(explainer.figure(plan, row, frequency=True) or 0)
    norm = norms_of(explainer.leaf.segment.postings[plan.query.field], np.array([row])).item()
    parts = explain_score(plan.weight, score, match(freq, f"phraseFreq={java_float(freq)}"), norm)
    return explain_weight(plan.query, row, parts)


@_explain.register
def _combine(plan: physical.Combine, explainer: Explainer, row: int, score: Score) -> Explanation:
    details: list[Explanation] = []
    for clause in plan.must:
        part = explainer.explain(clause, row)
        details.append(part if part.matched else _unmet(clause, part))
    for clause in plan.excluded:
        if (part := explainer.explain(clause, row, scoring=False)).matched:
            details.append(no_match(f"match on prohibited clause ({clause.query})", part))
    details += [part for clause in plan.optional if (part := explainer.explain(clause, row)).matched]
    for clause in plan.filter:
        part = explainer.explain(clause, row, scoring=False)
        passed = match(0.0, "match on required clause, product of:", match(0.0, "# clause"), part)
        details.append(passed if part.matched else _unmet(clause, part))
    if score is not None:
        return match(score, "sum of:", *details)
    if not all(detail.matched for detail in details):
        return no_match("Failure to meet condition(s) of required/prohibited clause(s)", *details)
    if not details:
        return no_match("No matching clauses")
    return no_match(f"Failure to match minimum number of optional clauses: {plan.min_optional}", *details)


def _unmet(clause: Operator, part: Explanation) -> Explanation:
    return no_match(f"no match on required clause ({clause.query})", part)


@_explain.register
def _best_of(plan: physical.BestOf, explainer: Explainer, row: int, score: Score) -> Explanation:
    parts = [explainer.explain(clause, row) for clause in plan.clauses]
    if score is None:
        return no_match("No matching clause", *parts)
    others = f" plus {java_float(plan.tie_breaker)} times others" if plan.tie_breaker else ""
    return match(score, f"max{others} of:", *[part for part in parts if part.matched])


@_explain.register
def _demote(plan: physical.Demote, explainer: Explainer, row: int, score: Score) -> Explanation:
    positive = explainer.explain(plan.positive, row)
    if score is None:
        return positive
    details = [positive]
    if explainer.figure(plan.negative, row) is not None:
        demotion = match(plan.factor, f"Matched boosting query score({plan.negative.query})")
        details = [match(positive.value * plan.factor, "product of:", positive, demotion)]
    if plan.boost != 1:
        return match(score, f"weight({plan.query}), product of:", match(plan.boost, "boost"), *details)
    return match(score, f"weight({plan.query}), result of:", *details)
