"""The two rules by which documents come in another order than that of their writing."""

import numpy as np

from esplan.runtime.arrays import Array
from esplan.runtime.ragged import changes, run_starts
from esplan.schema.mapping import Mapping
from esplan.schema.numbers import LONG_MIN
from esplan.schema.settings import IndexSettings
from esplan.storage.column import Column
from esplan.storage.segment import Segment
from esplan.storage.snapshot import Leaf, Snapshot

TIMESTAMP = "@timestamp"


def sorted_documents(segment: Segment, settings: IndexSettings) -> Array | None:
    """The segment's documents in the order that `index.sort.*` asks for, or None if they stand in it."""
    keys = []
    for place, name in enumerate(settings["sort.field"] or ()):
        if column := segment.columns.get(name):
            order, mode, missing = (
                given[place] if (given := settings[f"sort.{part}"]) else None
                for part in ("order", "mode", "missing")
            )
            greatest = mode == "max" if mode else order == "desc"
            ranks = _ranks(
                column, descending=order == "desc", greatest=greatest, missing_first=missing == "_first"
            )
            keys.append(ranks if segment.root_rows is None else ranks[segment.root_rows])
    if not keys:
        return None
    documents = np.lexsort(keys[::-1])
    return None if (documents[1:] > documents[:-1]).all() else documents


def _ranks(column: Column, *, descending: bool, greatest: bool, missing_first: bool) -> Array:
    """A number for each row, which sorts as the row should."""
    rows, ords = column.pairs()
    starts = run_starts(changes(rows))
    chosen = starts[1:] - 1 if greatest else starts[:-1]
    ranks = np.full(column.row_count, -1 if missing_first else len(column.values), np.int32)
    ranks[rows[chosen]] = (
        len(column.values) - 1 - ords[chosen].astype(np.int32) if descending else ords[chosen]
    )
    return ranks


def has_timestamp(mapping: Mapping) -> bool:
    field = mapping.fields.get(TIMESTAMP)
    return field is not None and field.kind == "date" and field.indexed and field.doc_values


def newest_first(snapshot: Snapshot) -> Snapshot:
    """The leaves by their latest `@timestamp`, as Elasticsearch shows those of an index that maps one."""
    return Snapshot.of(sorted(snapshot.leaves, key=_latest, reverse=True))


def _latest(leaf: Leaf) -> int:
    column = leaf.segment.columns.get(TIMESTAMP)
    return int(column.values[len(column.values) - 1]) if column and len(column.values) else LONG_MIN
