"""Histograms over fields whose values are ranges."""

import numpy as np

from esplan.executor.aggregations.axes import Axis, make_axis
from esplan.executor.aggregations.limits import announce
from esplan.executor.aggregations.scope import Scope
from esplan.executor.aggregations.shard import Shard
from esplan.executor.aggregations.timeline import fewest_buckets, rounded, timeline
from esplan.planner.aggregations.histograms import Histogram
from esplan.planner.aggregations.rounding import NumberSteps
from esplan.planner.aggregations.sources import Source, ValueKind
from esplan.runtime.arrays import I32
from esplan.runtime.ragged import spans
from esplan.schema.fields.ranges import RangeField
from esplan.storage.column import Column
from esplan.storage.terms import Terms


def axis_of_ranges(node: Histogram, scope: Scope) -> Axis:
    """A document is in every bucket that one of its ranges touches."""
    field = scope.shard.searcher.mapping.field(node.source.field or "")
    assert isinstance(field, RangeField)
    by_leaf = zip(scope.columns(node.source), scope.distinct_rows(), strict=True)
    columns = [_touched_keys(node, field, column, rows, scope.shard) for column, rows in by_leaf]
    kind: ValueKind = "double" if isinstance(node.steps, NumberSteps) else "date"
    return make_axis(columns, Source(kind, node.source.format))


def _touched_keys(node: Histogram, field: RangeField, column: Column, rows: I32, shard: Shard) -> Column:
    assert isinstance(column.values, Terms)
    owners, ordinals = column.pairs(rows)
    ends = column.values.blob.view(np.dtype(field.element.column).newbyteorder(">")).reshape(-1, 2)
    lows, highs = ends[ordinals].astype(np.float64).T
    floor, ceiling = node.hard_limits
    lows, highs = np.maximum(lows, floor), np.minimum(highs, ceiling)
    inside = lows <= highs
    lows, highs = rounded(node.steps, lows[inside]), rounded(node.steps, highs[inside])
    fewest = fewest_buckets(node.steps, lows, highs)
    shard.check_buckets(fewest.max(initial=0))
    announce(fewest.sum())
    keys = timeline(node.steps, lows, highs)
    firsts = keys.searchsorted(lows)
    counts = keys.searchsorted(highs, "right") - firsts
    return Column.build(owners[inside].repeat(counts), keys[spans(firsts, counts)], column.row_count)
