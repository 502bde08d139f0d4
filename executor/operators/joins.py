"""Running and explaining nested, has_child and has_parent queries."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from esplan.executor.computed import NO_MATCHES, Run, Scored, compute, explain_computed
from esplan.executor.explanation import Explanation, match, no_match
from esplan.executor.nesting import children_of, level_bits, level_rows, parents_of
from esplan.executor.searcher import Searcher
from esplan.planner.physical import Operator
from esplan.planner.queries.joins import Join, Nested
from esplan.runtime import bitsets
from esplan.runtime.arrays import F32, I32, U64, Array
from esplan.runtime.patience import spend
from esplan.runtime.ragged import changes, lengths_of, run_starts, stable_order
from esplan.schema.numbers import java_float
from esplan.storage.snapshot import Leaf
from esplan.storage.terms import Terms

FEW_PARENTS = 32  # Below one row in this many, listing their objects is quicker than querying them all.


class Groups(NamedTuple):
    keys: Array
    sizes: Array
    scores: F32


def _grouped(keys: Array, scores: F32, mode: str) -> Groups:
    """Requires ascending keys."""
    spend(len(keys) * 20)
    starts = run_starts(changes(keys))
    firsts, sizes = starts[:-1], lengths_of(starts)
    combine = {"max": np.maximum, "min": np.minimum}.get(mode, np.add)
    totals = combine.reduceat(scores, firsts, dtype=np.float64)
    return Groups(keys[firsts], sizes, (totals / sizes if mode == "avg" else totals).astype(np.float32))


def _matches(searcher: Searcher, plan: Operator, leaf: Leaf, within: U64, scored: bool) -> Scored:
    if scored:
        return searcher.scored(plan, leaf, within)
    rows = bitsets.to_docs(searcher.matching(plan, leaf, within))
    return Scored(rows, np.zeros(len(rows), np.float32))


def _matching_objects(query: Nested, run: Run, parents: U64) -> Scored:
    segment = run.leaf.segment
    if bitsets.count(parents) * FEW_PARENTS < segment.row_count:
        holders = bitsets.to_docs(parents & level_bits(segment, query.level))
        objects = bitsets.from_docs(
            children_of(segment, holders, query.level, query.path)[0], segment.row_count
        )
    else:
        objects = level_bits(segment, query.path) & run.leaf.live
    scored = run.operator.scores and query.score_mode != "none"
    return _matches(run.searcher, run.operator.children[0], run.leaf, objects, scored)


@compute.register
def _run_nested(query: Nested, run: Run) -> U64 | Scored:
    rows, scores = _matching_objects(query, run, run.within)
    parents = parents_of(run.leaf.segment, rows, query.level)
    if not run.operator.scores:
        return bitsets.from_docs(parents, run.leaf.segment.row_count)
    groups = _grouped(parents, scores, query.score_mode)
    return Scored(groups.keys, groups.scores)


@explain_computed.register
def _explain_nested(query: Nested, run: Run, row: int, score: np.float32 | None) -> Explanation:
    if score is None:
        return no_match("Not a match")
    segment, base = run.leaf.segment, run.leaf.base
    rows, scores = _matching_objects(query, run, bitsets.from_docs(np.array([row]), segment.row_count))
    own = parents_of(segment, rows, query.level) == row
    rows, scores = rows[own], scores[own]
    decisive = int(rows[scores.argmin() if query.score_mode == "min" else scores.argmax()])
    holders = level_rows(segment, query.level)
    first = int(holders[index - 1]) + 1 if (index := holders.searchsorted(row)) else 0
    mode = "Total" if query.score_mode == "sum" else query.score_mode.capitalize()
    return match(
        score,
        f"Score based on {len(rows)} child docs in range from {base + first} to {base + row - 1}, "
        f"using score mode {mode}",
        run.searcher.explain(run.operator.children[0], run.leaf, decisive),
    )


def join_keys(searcher: Searcher, field: str, leaf: Leaf, rows: Array) -> I32:
    """For each of `rows`, a number that stands for its value of `field` throughout the shard, or -1."""
    tables = searcher.snapshot.derived.once((join_keys, field), lambda: _key_tables(searcher.leaves, field))
    if leaf not in tables:
        return np.full(len(rows), -1, np.int32)
    return tables[leaf].take(leaf.segment.columns[field].ords[rows])


def _key_tables(leaves: Sequence[Leaf], field: str) -> dict[Leaf, I32]:
    """For each leaf, the key of each ordinal, and then -1 for the ordinal that means none."""
    held = {leaf: postings.terms for leaf in leaves if (postings := leaf.segment.postings.get(field))}
    spend(sum(map(len, held.values())) * 500)
    tables = Terms.union(list(held.values()))[1] if held else []
    return {leaf: np.append(table, np.int32(-1)) for leaf, table in zip(held, tables, strict=True)}


def _joined(query: Join, run: Run) -> Groups:
    """What the other side of the join offers to each key. Every segment has a part in it."""
    searcher, operator = run.searcher, run.operator
    if operator not in searcher.memo:
        scored = operator.scores and query.score_mode != "none"
        found = [
            (leaf, _matches(searcher, operator.children[0], leaf, leaf.visible, scored))
            for leaf in searcher.leaves
        ]
        keys = np.concatenate([join_keys(searcher, query.key, leaf, rows) for leaf, (rows, _) in found])
        scores = np.concatenate([scores for _, (_, scores) in found])[keys >= 0]
        order = stable_order(keys[keys >= 0])
        groups = _grouped(keys[keys >= 0][order], scores[order], query.score_mode)
        enough = (groups.sizes >= query.least) & (groups.sizes <= query.most)
        searcher.memo[operator] = Groups(*(part[enough] for part in groups))
    joined: Groups = searcher.memo[operator]
    return joined


@compute.register
def _run_join(query: Join, run: Run) -> U64 | Scored:
    groups = _joined(query, run)
    if not len(groups.keys):
        return NO_MATCHES
    rows = bitsets.to_docs(run.searcher.matching(run.operator.children[1], run.leaf, run.within))
    spend(len(rows) * 50)
    keys = join_keys(run.searcher, query.key, run.leaf, rows)
    places = np.minimum(groups.keys.searchsorted(keys), len(groups.keys) - 1)
    found = groups.keys[places] == keys
    if query.score_mode == "none":
        return bitsets.from_docs(rows[found], run.leaf.segment.row_count)
    return Scored(rows[found], groups.scores[places[found]] * np.float32(run.operator.boost))


@explain_computed.register
def _explain_join(query: Join, run: Run, row: int, score: np.float32 | None) -> Explanation:
    column = run.leaf.segment.columns.get(query.key)
    value = "".join(f", join value {key.decode()}" for key in (column.values_of(row) if column else ()))
    if score is None:
        return no_match(f"Not a match{value}")
    shows_boost = run.operator.boost != 1 and query.score_mode != "none"
    return match(score, f"A match{value}" + f"^{java_float(run.operator.boost)}" * shows_boost)
