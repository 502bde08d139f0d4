"""Putting the values of columns and of single documents in row order."""

from __future__ import annotations

from itertools import chain
from typing import Any, TypeAlias

import numpy as np

from esplan.runtime.arrays import I32
from esplan.schema.batch import Batch, FieldValues
from esplan.schema.fields import FieldType
from esplan.schema.mapping import Mapping

Piece: TypeAlias = tuple[I32, Any]  # Values, as a list or an array, after where each belongs.


class Assembly:
    def __init__(self, count: int) -> None:
        self._row_counts = np.ones(count, np.int32)
        self._columns: dict[str, list[Piece]] = {}
        # By field: each value's document, how many rows before that document's own it is, and the value.
        self._walked: dict[str, list[tuple[int, int, Any]]] = {}

    def add_column(self, name: str, piece: Piece) -> None:
        """Values of whole documents, each after its document's position."""
        if len(piece[0]):
            self._columns.setdefault(name, []).append(piece)

    def add_document(self, position: int, rows: list[dict[str, list[Any]]]) -> None:
        self._row_counts[position] = before = len(rows)
        for row in rows:
            before -= 1
            for name, values in row.items():
                self._walked.setdefault(name, []).extend([(position, before, value) for value in values])

    def batch(self, mapping: Mapping, failed: list[int]) -> Batch:
        counts = self._row_counts
        counts[failed] = 0
        roots = np.cumsum(counts, dtype=np.int32) - 1
        root_of = roots.tolist() if self._walked else []
        batch = Batch(int(counts.sum()), roots[counts > 0])
        for name in sorted(self._columns.keys() | self._walked.keys()):
            field = mapping.stored_field(name)
            if not (field.has_postings or field.column or field.kind == "dense_vector"):
                continue
            pieces = [(roots[owners], values) for owners, values in self._columns.get(name, ())]
            if name in self._walked:
                walked = self._walked[name]
                rows = np.array([root_of[position] - before for position, before, _ in walked], np.int32)
                pieces.append((rows, [value for _, _, value in walked]))
            batch.fields[name] = _joined(field, pieces)
        return batch


def _joined(field: FieldType, pieces: list[Piece]) -> FieldValues:
    as_array = field.column not in (None, "terms") or field.kind == "dense_vector"
    if as_array:
        pieces = [(rows, np.asarray(values, field.column)) for rows, values in pieces]
    rows, values = pieces[0] if len(pieces) == 1 else _in_row_order(pieces, as_array)
    if field.has_weights:
        return FieldValues(rows, [term for term, _ in values], np.array([w for _, w in values], np.float32))
    return FieldValues(rows, values)


def _in_row_order(pieces: list[Piece], as_array: bool) -> Piece:
    rows = np.concatenate([rows for rows, _ in pieces])
    order, parts = np.argsort(rows, kind="stable"), [values for _, values in pieces]
    if as_array:
        return rows[order], np.concatenate(parts)[order]
    unordered = list(chain.from_iterable(parts))
    return rows[order], [unordered[at] for at in order.tolist()]
