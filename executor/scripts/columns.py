"""Columns that scripts make: the values of an aggregation's script, and runtime fields."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
import orjson

from esplan.executor.columns import column_at
from esplan.executor.scripts.documents import java_values
from esplan.executor.scripts.rows import Places, run_groups, spread
from esplan.grammar.painless.faults import Thrown
from esplan.planner.scripts.casts import caster, convert
from esplan.planner.scripts.compiled import CompiledScript, runtime_script
from esplan.planner.scripts.lanes import lanewise, type_of
from esplan.planner.scripts.library.dates import Moment
from esplan.planner.scripts.library.documents import GeoPoint
from esplan.planner.scripts.values import NUMBERS, cannot_cast, to_text
from esplan.runtime import bitsets
from esplan.runtime.arrays import Array
from esplan.runtime.errors import EsplanError
from esplan.runtime.patience import may_block
from esplan.schema import geo
from esplan.schema.fields import FieldType
from esplan.schema.fields.formats import IpFormat
from esplan.schema.source import values_at
from esplan.storage.column import Column
from esplan.storage.snapshot import Leaf
from esplan.storage.terms import Terms

if TYPE_CHECKING:
    from esplan.executor.searcher import Searcher

_EMITTED_TYPES = {"keyword": "String", "ip": "String", "date": "long", "geo_point": "GeoPoint"}
_MAX_CHAIN = 5  # Elasticsearch's limit on runtime fields that read each other


class _ColumnBuilder:
    """Gathers the values that groups of rows come up with, in any order."""

    def __init__(self, kind: str) -> None:
        self.kind, self.has_terms = kind, kind in ("keyword", "ip")
        self.rows: list[Array] = []
        self.values: list[Any] = []

    def add(self, rows: Array, values: Iterable[Any]) -> None:
        """Each of `values` belongs to all of `rows`. Nothing is kept if one of them diverges."""
        stored = [self._stored(value) for value in values if value is not None]
        self.rows += [rows] * len(stored)
        self.values += stored if self.has_terms else [np.broadcast_to(spread(v), len(rows)) for v in stored]

    def _stored(self, value: Any) -> Any:
        if self.kind == "keyword":
            return to_text(value).encode()
        if self.kind == "ip":
            return _packed_address(to_text(value))
        if self.kind == "geo_point":
            if not isinstance(value, GeoPoint):
                raise cannot_cast(value, "GeoPoint")
            return np.int64(geo.encode(*value.to_json().values()))
        return _as_number(value, np.float64 if self.kind == "double" else np.int64)

    def build(self, row_count: int) -> Column:
        rows = np.concatenate([np.empty(0, np.int32), *self.rows])
        order = rows.argsort(kind="stable")
        if self.has_terms:
            terms, ordinals = Terms.of(self.values)
            ordinals = ordinals.repeat([len(group) for group in self.rows])
            return Column.from_ordinals(terms, rows[order], ordinals[order], row_count)
        numbers = np.concatenate(
            [np.empty(0, np.float64 if self.kind == "double" else np.int64), *self.values]
        )
        return Column.build(rows[order], numbers[order], row_count)


def _as_number(value: Any, kind: type[Any]) -> Any:
    if type_of(value) is bool:
        return lanewise(kind, value)
    number = value.epoch_millis if isinstance(value, Moment) else value
    if type_of(number) not in NUMBERS.values():
        raise Thrown(f"Unsupported script value [{to_text(value)}], expected a number, date, or boolean")
    return convert(number, kind)


def _packed_address(text: str) -> bytes:
    try:
        return IpFormat().parse(text)
    except EsplanError as error:
        raise Thrown(error.reason) from None


def script_column(
    script: CompiledScript,
    searcher: Searcher,
    leaf: Leaf,
    rows: Array,
    kind: str = "double",
    scores: Array | None = None,
    field: FieldType | None = None,
) -> Column:
    """A column of the whole segment with the script's values at `rows`, which ascend.

    `kind` is keyword, ip, double, long, date, boolean or geo_point. Null is no value, and a list is
    several. With a `field`, the script runs for each of its values as `_value`, where a number is a double.
    """
    builder = _ColumnBuilder(kind)
    source = column_at(searcher, leaf, field, rows) if field else None
    ordinals = rows[:0]
    if field:
        given, (rows, ordinals) = rows, source.pairs(rows) if source else (ordinals, ordinals)
        scores = None if scores is None else scores[given.searchsorted(rows)]

    def run(places: Places, variables: dict[str, Any]) -> None:
        if field and source:
            value = java_values(field, source, ordinals[places])
            variables["_value"] = (
                value if isinstance(value, str | GeoPoint) else _as_number(value, np.float64)
            )
        result = script.program(variables)
        several = isinstance(result, Collection) and not isinstance(result, str | dict)
        builder.add(rows[places], result if several else [result])

    run_groups(script, searcher, leaf, rows, scores, run)
    return builder.build(leaf.segment.row_count)


def runtime_column(searcher: Searcher, leaf: Leaf, field: FieldType, rows: Array | None = None) -> Column:
    """A runtime field's values at `rows`, or else in all the segment's live documents."""
    chain: list[str] = searcher.memo.setdefault(runtime_column, [])
    if field.name in chain:
        raise EsplanError(
            f"Cyclic dependency detected while resolving runtime fields: {' -> '.join([*chain, field.name])}"
        )
    if len(chain) == _MAX_CHAIN:
        raise EsplanError(
            f"Field requires resolving too many dependent fields: {' -> '.join([*chain, field.name])}"
        )
    chain.append(field.name)
    try:
        rows = bitsets.to_docs(leaf.visible) if rows is None else np.unique(rows)
        script = runtime_script(field)
        return _emitted(script, searcher, leaf, field, rows) if script else _read_source(leaf, field, rows)
    finally:
        chain.pop()


def _emitted(script: CompiledScript, searcher: Searcher, leaf: Leaf, field: FieldType, rows: Array) -> Column:
    builder = _ColumnBuilder(field.type)
    fit = caster(_EMITTED_TYPES.get(field.type, field.type))

    def run(places: Places, variables: dict[str, Any]) -> None:
        emitted: list[Any] = []
        try:
            script.program(variables | {"$emitted": emitted})
            builder.add(rows[places], map(fit, emitted))
        except Thrown:
            if (field.runtime or {}).get("on_script_error") != "continue":
                raise

    run_groups(script, searcher, leaf, rows, None, run)
    return builder.build(leaf.segment.row_count)


def _read_source(leaf: Leaf, field: FieldType, rows: Array) -> Column:
    """A field without a script has the source's values at its path, less those that it cannot read."""
    may_block()
    held_rows, held = [], []
    for row, source in zip(rows.tolist(), leaf.segment.sources(rows), strict=True):
        for found in values_at(orjson.loads(source), field.name):
            for value in field.split(found):
                with suppress(EsplanError):
                    if value is not None and (parsed := field.parse(value)) is not None:
                        held_rows.append(row)
                        held.append(parsed)
    stored = held if field.column == "terms" else np.array(held, field.column)
    return Column.build(np.array(held_rows, np.int32), stored, leaf.segment.row_count)
