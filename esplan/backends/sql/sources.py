"""A hit's `_source`, from the mapped columns of its row."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from esplan.backends.sql.dialects import Writer
from esplan.backends.sql.fields import reference
from esplan.backends.sql.tables import Column, Table
from esplan.runtime.json import Json
from esplan.schema.fields import FieldType

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Sources:
    """The database writes each column as JSON, so that no driver's types matter."""

    def __init__(self, table: Table, write: Writer) -> None:
        mapping = table.mapping
        shown = {
            path: each
            for path, each in table.columns.items()
            if path in mapping.fields or path in mapping.objects
        }
        self.selected = [f"CAST(TO_JSON({reference(write, column)}) AS TEXT)" for column in shown.values()]
        self._columns = [
            (column.path, _printer(mapping.fields.get(path), column)) for path, column in shown.items()
        ]

    def of(self, cells: Sequence[str | None]) -> Json:
        source: Json = {}
        for ((*parents, name), printer), cell in zip(self._columns, cells, strict=True):
            holder = source
            for parent in parents:
                holder = holder.setdefault(parent, {})
            value = json.loads(cell or "null", parse_constant=str)
            holder[name] = _printed(value, printer) if printer else value
        return source


def _printer(field: FieldType | None, column: Column) -> Callable[[Any], Any] | None:
    if field and field.kind == "date":
        format = field.value_format()
        return lambda value: format.format(_millis(value) * (10**6 if field.nanos else 1))
    return field.from_source if field and field.type == "float" else None


def _printed(value: Any, printer: Callable[[Any], Any]) -> Any:
    if isinstance(value, list):
        return [_printed(each, printer) for each in value]
    with suppress(ValueError):  # Such as `infinity`, which stays as the database wrote it.
        return None if value is None else printer(value)
    return value


def _millis(value: str | int) -> int:
    if isinstance(value, int):
        return value
    moment = datetime.fromisoformat(value)
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(milliseconds=1)
