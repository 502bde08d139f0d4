"""A segment that goes into a merge."""

import numpy as np

from esplan.runtime.arrays import I32, Array
from esplan.storage.segment import Segment


class Input:
    """Its `documents` become the rows from `base` up to `end`, in the order given. The others are dropped."""

    def __init__(self, segment: Segment, documents: Array, base: int) -> None:
        self.segment, self.documents, self.base = segment, documents, base
        self.rows = segment.all_rows_of(documents)
        self.end = base + len(self.rows)
        self.in_order = bool((documents[1:] > documents[:-1]).all())
        self.whole = len(self.rows) == segment.row_count
        self._new_rows: I32 | None = None
        if not (self.whole and self.in_order):
            self._new_rows = np.full(segment.row_count, -1, np.int32)
            self._new_rows[self.rows] = np.arange(base, self.end)

    def moved(self, rows: Array) -> I32:
        """The rows' new numbers, or -1 for those that are dropped."""
        return rows + np.int32(self.base) if self._new_rows is None else self._new_rows.take(rows)
