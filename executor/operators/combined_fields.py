"""Scoring a term over several fields as if they were one."""

import numpy as np

from esplan.executor import bm25
from esplan.executor.computed import Run, Scored, compute, explain_computed
from esplan.executor.explanation import Explanation, match, no_match
from esplan.planner.queries.combined_fields import CombinedTerm
from esplan.runtime import bitsets
from esplan.runtime.arrays import F32, I32, U8
from esplan.runtime.patience import spend
from esplan.schema import norms
from esplan.schema.numbers import java_float
from esplan.storage.segment import Segment

_LENGTHS = np.array(norms.LENGTHS, np.float32)


def _frequencies(query: CombinedTerm, segment: Segment) -> tuple[I32, F32]:
    totals, held = np.zeros(segment.row_count, np.float32), bitsets.empty(segment.row_count)
    for field, weight in query.weights:
        postings = segment.postings.get(field)
        if postings and (term := postings.terms.find(query.text.encode())) >= 0:
            spend(int(postings.doc_freq[term]) * 30)
            rows, freqs = postings.rows_and_freqs(term)
            totals[rows] += freqs.astype(np.float32) * np.float32(weight)
            held |= bitsets.from_docs(rows, segment.row_count)
    rows = bitsets.to_docs(held)
    return rows, totals.take(rows)


def _norms(query: CombinedTerm, segment: Segment, rows: I32) -> U8:
    lengths = np.zeros(len(rows), np.float32)
    for field, weight in query.weights:
        if (postings := segment.postings.get(field)) and len(postings.norms):
            lengths += (np.float32(weight) * _LENGTHS).take(postings.norms.take(rows))
    rounded = np.clip(lengths + 0.5, 1, 1 << 30).astype(np.int32)
    most = int(rounded.max(initial=0))
    return norms.encode(np.arange(most + 1)).take(rounded) if most < len(rows) else norms.encode(rounded)


@compute.register
def _run(query: CombinedTerm, run: Run) -> Scored:
    assert run.operator.weight is not None
    rows, freqs = _frequencies(query, run.leaf.segment)
    return Scored(rows, bm25.score_rows(run.operator.weight, freqs, _norms(query, run.leaf.segment, rows)))


@explain_computed.register
def _explain(query: CombinedTerm, run: Run, row: int, score: np.float32 | None) -> Explanation:
    if score is None or run.operator.weight is None:
        return no_match("no matching term")
    rows, freqs = _frequencies(query, run.leaf.segment)
    freq, (norm,) = float(freqs[rows == row][0]), _norms(query, run.leaf.segment, rows[rows == row])
    parts = bm25.explain_score(
        run.operator.weight, score, match(freq, f"termFreq={java_float(freq)}"), int(norm)
    )
    return match(score, f"weight({query} in {row}), result of:", parts)
