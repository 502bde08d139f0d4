"""What the planner may know about a shard's columns when it describes aggregations."""

from __future__ import annotations

from typing import TYPE_CHECKING

from esplan.executor.aggregations.axes import in_row_order, unite
from esplan.planner.aggregations.description import ColumnFacts, Facts
from esplan.storage.terms import Terms

if TYPE_CHECKING:
    from esplan.executor.searcher import Searcher


def column_facts(searcher: Searcher) -> Facts:
    def facts(field: str) -> ColumnFacts | None:
        columns = [column for leaf in searcher.leaves if (column := leaf.segment.columns.get(field))]
        if not columns:
            return None
        keys = unite([column.values for column in columns])[0]
        least, greatest = (
            (None, None) if isinstance(keys, Terms) or not len(keys) else map(float, keys[[0, -1]])
        )
        single_valued = all(column.starts is None for column in columns)
        return ColumnFacts(len(keys), least, greatest, single_valued, all(map(in_row_order, columns)))

    return facts
