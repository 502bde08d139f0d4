"""Comparing a range with those that documents hold: once for each distinct one."""

import numpy as np

from esplan.executor.computed import NO_MATCHES, Run, Scored, compute
from esplan.planner.queries.range_fields import RangeRelation
from esplan.runtime.arrays import U64
from esplan.runtime.patience import spend
from esplan.schema.fields.ranges import RangeField
from esplan.storage.terms import Terms

_END_TYPES = {"int64": ">i8", "float64": ">f8", "terms": "S16"}


@compute.register
def _compute(query: RangeRelation, run: Run) -> U64 | Scored:
    name = query.asked.field
    field, column = run.searcher.mapping.field(name), run.searcher.column(run.leaf, name)
    if column is None:
        return NO_MATCHES
    assert isinstance(field, RangeField) and isinstance(column.values, Terms)
    spend(len(column.values) * 10)
    ends = np.frombuffer(column.values.blob, _END_TYPES[str(field.element.column)], 2 * len(column.values))
    lows, highs, low, high = ends[::2], ends[1::2], query.asked.low, query.asked.high
    if query.relation == "within":
        fits = (lows >= low) & (highs <= high)
    elif query.relation == "contains":
        fits = (lows <= low) & (highs >= high)
    else:
        fits = (lows <= high) & (highs >= low)
    return column.rows_holding(fits.nonzero()[0])
