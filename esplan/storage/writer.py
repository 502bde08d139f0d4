"""Writing a segment, part by part, in the form that `Segment` reads."""

from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from esplan.runtime import bitsets
from esplan.runtime.arrays import I32, Array
from esplan.runtime.json import Json
from esplan.runtime.ragged import narrowed
from esplan.storage.column import Column
from esplan.storage.file import FileWriter
from esplan.storage.ids import Ids
from esplan.storage.segment import Segment
from esplan.storage.terms import Terms


class SegmentWriter(FileWriter):
    def __init__(self, path: Path | None, row_count: int, root_rows: I32) -> None:
        super().__init__(path)
        self.row_count, self._root_rows = row_count, root_rows

    def add_terms(self, name: str, terms: Terms) -> None:
        """The terms of the field's postings, which are also the values of its column of terms."""
        self.add("terms", name, _contents(terms))

    def add_column(self, name: str, column: Column) -> None:
        contents = _contents(column)
        if isinstance(column.values, Terms):
            del contents["values"]
        self.add("column", name, contents)

    def add_documents(self, ids: Ids, versions: Array, seq_nos: Array, sources: Json) -> None:
        self.add("values", "_id", _contents(ids))
        self.add("values", "_version", {"values": narrowed(versions)})
        self.add("values", "_seq_no", {"values": narrowed(seq_nos)})
        self.add("values", "_source", sources)
        if len(self._root_rows) < self.row_count:
            roots = bitsets.from_flags(np.bincount(self._root_rows, minlength=self.row_count) > 0)
            self.add("values", "_nesting", {"roots": roots, "root_rows": self._root_rows.astype(np.int32)})

    def segment(self, name: str) -> Segment:
        return Segment(name, self.finish(row_count=self.row_count, document_count=len(self._root_rows)))


def _contents(part: Any) -> Json:
    return {field.name: getattr(part, field.name) for field in fields(part) if field.init}
