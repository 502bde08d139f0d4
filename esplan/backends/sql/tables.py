"""A user's table, and the mapping that it is searched by."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlglot import exp
from sqlglot.errors import SqlglotError

from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.schema.fields import FieldType
from esplan.schema.mapping import Mapping

ID_COLUMNS = ("_id", "id")

# sqlglot's names of SQL types, by the type of field that reads them.
_SQL_TYPES = {
    "keyword": "TEXT VARCHAR CHAR BPCHAR NAME UUID ENUM",
    "integer": "TINYINT SMALLINT INT UTINYINT USMALLINT",
    "long": "BIGINT UINT",
    "unsigned_long": "UBIGINT",
    "float": "FLOAT",
    "double": "DOUBLE DECIMAL INT128",
    "boolean": "BOOLEAN",
    "date": "DATE TIMESTAMP TIMESTAMPNTZ TIMESTAMPTZ TIMESTAMP_S TIMESTAMP_MS TIMESTAMP_NS",
}
_FIELD_TYPES = {sql: field for field, names in _SQL_TYPES.items() for sql in names.split()}
_WHOLE = ("integer", "long", "unsigned_long")
_FITTING = {"date": ("date", *_WHOLE), "boolean": ("boolean",), "number": (*_WHOLE, "float", "double")}


class Column(NamedTuple):
    path: tuple[str, ...]
    """Its name, and then those of the members of a struct."""
    type: str | None = None
    """sqlglot's name for the type of its values, if that is known."""
    array: bool = False
    equal_as_bytes: bool = False
    """Whether its collation is known to tell all different strings apart."""

    @property
    def field_type(self) -> str | None:
        return _FIELD_TYPES.get(self.type or "")


@dataclass(frozen=True)
class Table:
    name: tuple[str, ...]
    """With its schema before it, if any."""
    mapping: Mapping
    columns: dict[str, Column]
    """By path in a document."""
    id: Column | None = None
    """Its values are unique. They are the hits' `_id`, and break ties."""

    @classmethod
    def assumed(
        cls, name: str, mapping: Mapping, *, arrays: Collection[str] = (), id: str | None = None
    ) -> Table:
        """For a table that is not at hand: each field has a column of its own name."""
        paths = {field.source_paths[0] for field in mapping.fields.values()}
        if strangers := sorted(set(arrays) - paths):
            raise EsplanError(f"[{strangers[0]}] is said to be an array, but the mapping has no such field")
        columns = {path: Column((path,), array=path in arrays) for path in paths}
        id = id or next((name for name in ID_COLUMNS if name in columns), None)
        return cls(tuple(name.split(".")), mapping, columns, Column((id,)) if id else None)

    @classmethod
    def of(cls, name: tuple[str, ...], found: Iterable[Column], mapping: Mapping | None, id: Column) -> Table:
        columns = {".".join(column.path): column for column in found if column.path != ("_id",)}
        table = cls(name, mapping or Mapping.parse(_mappings(columns)), columns, id)
        for field in table.mapping.fields.values():
            table._check(field)
        return table

    def _check(self, field: FieldType) -> None:
        column = self.columns.get(field.source_paths[0])
        if column is None and field.kind != "constant":
            raise EsplanError(f"the mapping has the field [{field.name}], but the table has no such column")
        is_whole = field.kind == "number" and field.column != "float64"
        fitting = _WHOLE if is_whole else _FITTING.get(field.kind)
        if column and fitting and column.field_type not in fitting:
            raise EsplanError(
                f"the [{field.type}] field [{field.name}] cannot read a column of [{column.type}]"
            )


def described(name: str, type: str, dialect: str, *, equal_as_bytes: bool = False) -> Iterator[Column]:
    """The column that a catalog lists with this type, or one for each member if it is a struct."""
    try:
        parsed = exp.DataType.build(type, dialect=dialect, udt=True)
    except SqlglotError:
        parsed = exp.DataType.build("UNKNOWN")
    return _columns((name,), parsed, equal_as_bytes)


def _columns(path: tuple[str, ...], type: Any, equal_as_bytes: bool) -> Iterator[Column]:
    if type.is_type("struct"):
        for member in type.expressions:
            yield from _columns((*path, member.name), member.args["kind"], equal_as_bytes)
    else:
        element = type.expressions[0] if type.is_type("array") else type
        yield Column(path, getattr(element.this, "name", None), element is not type, equal_as_bytes)


def _mappings(columns: dict[str, Column]) -> Json:
    """A column of any other type is in the source alone."""
    unsearchable = {"type": "object", "enabled": False}
    fields = {
        path: {"type": each.field_type} if each.field_type else unsearchable for path, each in columns.items()
    }
    return {"properties": fields}
