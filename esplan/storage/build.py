"""Building a segment from parsed documents."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from pathlib import Path
from typing import Any

import numpy as np

from esplan.runtime.arrays import I64
from esplan.schema.batch import Batch, FieldValues
from esplan.schema.fields import FieldType
from esplan.schema.mapping import Mapping
from esplan.storage import sources
from esplan.storage.column import Column
from esplan.storage.ids import Ids
from esplan.storage.inversion import invert, tokenize
from esplan.storage.postings_writer import PostingsWriter
from esplan.storage.segment import ROUTING_FIELD, Segment
from esplan.storage.vectors_writer import add_vectors
from esplan.storage.writer import SegmentWriter


@dataclass(frozen=True, slots=True)
class Documents:
    """A batch, and beside each of its documents what the mapping has no say in."""

    batch: Batch
    ids: list[str]
    keys: I64  # of the ids
    sources: list[bytes]
    routings: list[str | None]
    versions: I64
    seq_nos: I64


def build_segment(
    name: str,
    mapping: Mapping,
    groups: Sequence[Documents],
    path: Path | None = None,
    dictionary: bytes = b"",
) -> Segment:
    """Sources are compressed against `dictionary`, or if it is empty, against one trained on them."""
    batch = _join([group.batch for group in groups])
    ids, plain, routings, keys, versions, seq_nos = (
        _concatenate([getattr(group, part) for group in groups])
        for part in ("ids", "sources", "routings", "keys", "versions", "seq_nos")
    )
    if any(routings):
        routed = [document for document, routing in enumerate(routings) if routing]
        batch.fields[ROUTING_FIELD] = FieldValues(batch.roots[routed], [routings[d] for d in routed])
    with SegmentWriter(path, batch.row_count, batch.roots) as writer:
        for field_name, given in batch.fields.items():
            _add_field(writer, field_name, mapping.stored_field(field_name), given)
        stored = sources.encode(plain, dictionary or sources.train(plain))
        writer.add_documents(Ids.build(keys, ids), versions, seq_nos, stored)
        return writer.segment(name)


def _add_field(writer: SegmentWriter, name: str, field: FieldType, given: FieldValues) -> None:
    if field.kind == "dense_vector":
        add_vectors(writer, name, field, given)
        return
    if field.has_postings or field.column == "terms":
        tokens = tokenize(field, given, writer.row_count)
        writer.add_terms(name, tokens.terms)
    if field.has_postings:
        facts, lists = invert(field, given, tokens, writer.row_count)
        postings = PostingsWriter(writer, writer.row_count, facts)
        postings.add(lists)
        writer.add("postings", name, postings.finish())
    by_value = not field.has_postings
    if field.column == "terms":
        pairs = tokens.terms, tokens.rows, tokens.ordinals
        writer.add_column(name, Column.from_ordinals(*pairs, writer.row_count, by_value=by_value))
    elif field.column:
        values = np.asarray(given.values, field.column)
        writer.add_column(name, Column.build(given.rows, values, writer.row_count, by_value=by_value))


def _join(batches: Sequence[Batch]) -> Batch:
    *bases, row_count = accumulate((batch.row_count for batch in batches), initial=0)
    pieces: dict[str, list[FieldValues]] = {}
    for base, batch in zip(bases, batches, strict=True):
        for name, given in batch.fields.items():
            if len(given.rows):
                pieces.setdefault(name, []).append(
                    FieldValues(given.rows + base, given.values, given.weights)
                )
    roots = np.concatenate([batch.roots + base for base, batch in zip(bases, batches, strict=True)])
    return Batch(row_count, roots, {name: _join_values(parts) for name, parts in pieces.items()})


def _join_values(parts: list[FieldValues]) -> FieldValues:
    weights = None if parts[0].weights is None else _concatenate([part.weights for part in parts])
    return FieldValues(
        _concatenate([p.rows for p in parts]), _concatenate([p.values for p in parts]), weights
    )


def _concatenate(parts: list[Any]) -> Any:
    """Arrays, or lists."""
    if len(parts) == 1:
        return parts[0]
    return np.concatenate(parts) if isinstance(parts[0], np.ndarray) else list(chain.from_iterable(parts))
