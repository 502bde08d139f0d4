"""Terms that are scored as one."""

import numpy as np

from esplan.executor.bm25 import explain_score, explain_weight, norms_of, score_rows
from esplan.executor.computed import NO_MATCHES, Run, Scored, compute, explain_computed, explain_constant
from esplan.executor.explanation import Explanation, match, no_match
from esplan.planner.tree import Synonyms
from esplan.runtime.arrays import U64, Array
from esplan.runtime.patience import spend
from esplan.schema.numbers import java_float
from esplan.storage.postings import Postings


@compute.register
def _compute(query: Synonyms, run: Run) -> U64 | Scored:
    postings, weight = run.leaf.segment.postings.get(query.field), run.operator.weight
    if postings is None or not (terms := _ordinals(query, postings)):
        return NO_MATCHES
    if weight is None:
        return postings.union(terms)
    spend(run.operator.cost * 20)
    rows, freqs = _summed(postings, terms)
    return Scored(rows, score_rows(weight, freqs, norms_of(postings, rows)))


@explain_computed.register
def _explain(query: Synonyms, run: Run, row: int, score: np.float32 | None) -> Explanation:
    if score is None:
        return no_match("no matching term")
    if run.operator.weight is None:
        return explain_constant(query, row, score)
    postings = run.leaf.segment.postings[query.field]
    rows, freqs = _summed(postings, _ordinals(query, postings))
    freq, norm = float(freqs[rows.searchsorted(row)]), int(norms_of(postings, np.array([row]))[0])
    parts = explain_score(run.operator.weight, score, match(freq, f"termFreq={java_float(freq)}"), norm)
    return explain_weight(query, row, parts)


def _ordinals(query: Synonyms, postings: Postings) -> list[int]:
    return [ordinal for text in query.texts if (ordinal := postings.terms.find(text.encode())) >= 0]


def _summed(postings: Postings, terms: list[int]) -> tuple[Array, Array]:
    rows, freqs = map(np.concatenate, zip(*map(postings.rows_and_freqs, terms), strict=True))
    order = np.argsort(rows, kind="stable")  # It merges the runs that are there.
    rows = rows[order]
    firsts = np.flatnonzero(np.diff(rows, prepend=-1))
    return rows[firsts], np.add.reduceat(freqs[order], firsts)
