"""Running a clause on a runtime field, with the field worked out for just the rows that matter."""

from copy import copy

import numpy as np

from esplan.executor.computed import Run, Scored, compute, explain_computed
from esplan.executor.explanation import Explanation
from esplan.executor.searcher import Searcher
from esplan.planner.physical import Operator
from esplan.planner.queries.runtime_fields import OnRuntimeField
from esplan.planner.tree import boosted
from esplan.runtime import bitsets
from esplan.runtime.arrays import U64, Array
from esplan.storage.memo import Memo


@compute.register
def _run(query: OnRuntimeField, run: Run) -> U64 | Scored:
    searcher, plan = _narrowed(query, run, bitsets.to_docs(run.within & run.leaf.visible))
    return (searcher.scored if run.operator.scores else searcher.matching)(plan, run.leaf, run.within)


@explain_computed.register
def _explain(query: OnRuntimeField, run: Run, row: int, score: np.float32 | None) -> Explanation:
    searcher, plan = _narrowed(query, run, np.array([row], np.int32))
    return searcher.explain(plan, run.leaf, row)


def _narrowed(query: OnRuntimeField, run: Run, rows: Array) -> tuple[Searcher, Operator]:
    """A searcher to which the field has values only in `rows`, and the clause's plan for it."""
    from esplan.executor.scripts.columns import runtime_column

    column = runtime_column(run.searcher, run.leaf, run.searcher.mapping.runtime_fields[query.field], rows)
    searcher = copy(run.searcher)
    searcher.memo, searcher.profiler = Memo({(runtime_column, query.field, run.leaf): column}), None
    return searcher, searcher.lower(boosted(query.clause, run.operator.boost), scores=run.operator.scores)
