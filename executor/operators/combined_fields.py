"""Scoring a term over several fields as if they were one."""

import numpy as np

from esplan.executor import bm25
from esplan.executor.computed import Run, Scored, compute, explain_computed
from esplan.executor.explanation import Explanation, match, no_match
from esplan.planner.printing import java_float
from esplan.planner.queries.combined_fields import CombinedTerm
from esplan.runtime.arrays import F32, I32, U8
from esplan.runtime.patience import spend
from esplan.schema import norms
from esplan.storage.segment import Segment


def _frequencies(query: CombinedTerm, segment: Segment) -> tuple[I32, F32]:
    all_rows, all_freqs = [np.empty(0, np.int32)], [np.empty(0, np.float32)]
    for field, weight in query.weights:
        postings = segment.postings.get(field)
        if postings and (term := postings.terms.find(query.text.encode())) >= 0:
            spend(int(postings.doc_freq[term]) * 60)
            rows, freqs = postings.rows_and_freqs(term)
            all_rows.append(rows)
            all_freqs.append(freqs.astype(np.float32) * np.float32(weight))
    rows, places = np.unique(np.concatenate(all_rows), return_inverse=True)
    return rows, np.bincount(places, np.concatenate(all_freqs)).astype(np.float32)


def _norms(query: CombinedTerm, segment: Segment, rows: I32) -> U8:
    lengths = np.zeros(len(rows), np.float32)
    for field, weight in query.weights:
        if (postings := segment.postings.get(field)) and len(postings.norms):
            lengths += np.float32(weight) * np.take(norms.LENGTHS, postings.norms[rows]).astype(np.float32)
    return norms.encode(np.maximum(np.floor(lengths + 0.5), 1))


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
