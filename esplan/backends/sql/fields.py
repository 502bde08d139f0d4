"""A field's values as SQL, in the form in which Elasticsearch would index them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import Any

from esplan.backends.sql.dialects import Writer, all_of
from esplan.backends.sql.tables import Column, Table
from esplan.grammar.base import INT_MAX
from esplan.planner.form import Refusal
from esplan.planner.tree import Value
from esplan.schema.fields import FieldType

ROW = "_row"  # The table's alias.

_SQL_TYPES = {
    **dict.fromkeys(("keyword", "wildcard", "text", "match_only_text"), "TEXT"),
    **dict.fromkeys(("byte", "short", "integer", "long", "date", "boolean"), "BIGINT"),
    **dict.fromkeys(("float", "double"), "DOUBLE"),
    "unsigned_long": "DECIMAL(20, 0)",
}
_TIMESTAMPS = {"TIMESTAMP": "TIMESTAMP", "TIMESTAMPNTZ": "TIMESTAMP", "TIMESTAMPTZ": "TIMESTAMPTZ"}
_EPOCH = datetime(1970, 1, 1)
_FOUR_DIGIT_YEARS = range(-30_610_224_000_000, 253_402_300_799_999)
_BEYOND_ONE_UTF16_UNIT = "[\U00010000-\U0010ffff]"


def reference(write: Writer, column: Column) -> str:
    return ".".join((ROW, *map(write.name, column.path)))


def in_byte_order(text: str) -> str:
    return f'{text} COLLATE "C"'


class Values:
    """Strings compare as bytes, dates are milliseconds, booleans are 0 and 1, and no value is NULL."""

    def __init__(self, write: Writer, table: Table, name: str, node: object, *, text: bool = False) -> None:
        """`node` reads the field. With `text`, it asks only whether there is a value."""
        field = table.mapping.field(name)
        if field is None or field.metadata:
            raise Refusal(node, f"[{name}] is not a column of the table")
        if why := _unreadable(field, text):
            raise Refusal(node, why)
        self.write, self.field, self.column = write, field, table.columns[field.source_paths[0]]
        self.type, self.many = _SQL_TYPES[field.type], self.column.array
        self._stored = reference(write, self.column)

    def single(self) -> str:
        """The one value of a column that is not an array."""
        return self._value(self._stored)

    def elements(self) -> tuple[str, str]:
        """For an array: an item of FROM with a row for each element, and the element's value."""
        alias = self.write.alias("each")
        return f"UNNEST({self._stored}) AS {alias}(element)", self._value(f"{alias}.element")

    def listed(self, key: Callable[[str], str]) -> str:
        """For an array of DuckDB's: a list of the keys of its values."""
        value = self._value(alias := self.write.alias("each"))
        return f"[{key(value)} FOR {alias} IN {self._stored} IF {value} IS NOT NULL]"

    def any(self, test: Callable[[str], str]) -> str:
        """Whether a value passes the test, which NaN must fail. The bare column lets an index serve."""
        return self.of_array("any", test) if self.many else test(self._read(self._stored))

    def of_array(self, idiom: str, of_value: Callable[[str], str] = str) -> str:
        alias = self.write.alias("each")
        value = self._value(self.write.idiom("element", alias))
        return self.write.idiom(idiom, alias, self._stored, of_value(value))

    def present(self) -> str:
        return self.any("{} IS NOT NULL".format) if self.many else f"{self.single()} IS NOT NULL"

    def constant(self, value: Value) -> str:
        return self.write.value(value, self.type)

    def among(self, values: Sequence[Value]) -> str:
        if len(values) == 1:
            sought, test = self.constant(values[0]), "{0} = {1}"
        else:
            sought = self.write.value(list(values), f"{self.type}[]")
            test = self.write.idiom("element_among", "{0}", "{1}") if self.many else "{0} = ANY({1})"
        # An index serves only the collation of its own column.
        own_collation = in_byte_order("") if self.column.equal_as_bytes else ""
        return self.any(lambda value: test.format(value.removesuffix(own_collation), sought))

    def between(self, low: Any, high: Any, include_low: bool, include_high: bool) -> str:
        if self.field.kind == "date" and self.column.type in _TIMESTAMPS and not self.many:
            first = None if low in (None, -(2**63)) else low + (not include_low)
            end = None if high in (None, 2**63 - 1) else high + include_high
            ends = [(operator, at) for operator, at in ((">=", first), ("<", end)) if at is not None]
            if ends and all(at in _FOUR_DIGIT_YEARS for _, at in ends):  # This form can use an index.
                return all_of([f"{self._stored} {operator} {self._timestamp(at)}" for operator, at in ends])
        if low == high is not None and include_low and include_high:
            return self.among([low])
        ends = [(">=" if include_low else ">", low), ("<=" if include_high else "<", high)]
        tests = [f"{operator} {self.constant(at)}" for operator, at in ends if at is not None]
        return self.any(lambda value: all_of([f"{value} {test}" for test in tests or ["IS NOT NULL"]]))

    def _timestamp(self, millis: int) -> str:
        type = _TIMESTAMPS[self.column.type or ""]
        text = (_EPOCH + timedelta(milliseconds=millis)).isoformat(" ")
        return self.write.value(f"{text}+00" if type == "TIMESTAMPTZ" else text, type)

    def _read(self, stored: str) -> str:
        write, field = self.write, self.field
        if self.type == "TEXT":
            return in_byte_order(self._kept(write.cast(stored, "TEXT")))
        if field.kind == "date":
            is_instant = self.column.field_type in ("date", None)
            return write.idiom("millis", stored) if is_instant else write.cast(stored, "BIGINT")
        if field.kind == "boolean":
            return write.cast(stored, "INT")
        if self.type == "DOUBLE":
            return write.cast(write.cast(stored, "REAL") if field.type == "float" else stored, "DOUBLE")
        return stored

    def _value(self, stored: str) -> str:
        """Data frames write NaN for a missing number, and no document can hold one."""
        value = self._read(stored)
        return f"NULLIF({value}, 'NaN')" if self.type == "DOUBLE" else value

    def _kept(self, text: str) -> str:
        """`ignore_above` counts as Java does."""
        if self.field.ignore_above == INT_MAX:
            return text
        wide = self.write.value(_BEYOND_ONE_UTF16_UNIT, "TEXT")
        length = f"LENGTH(REGEXP_REPLACE({in_byte_order(text)}, {wide}, '..', 'g'))"
        return f"CASE WHEN {length} <= {self.field.ignore_above} THEN {text} END"


def _unreadable(field: FieldType, text: bool) -> str | None:
    if field.kind == "text" and not text:
        return f"[{field.name}] is analysed text, and SQL has neither its tokens nor their scores"
    if field.type not in _SQL_TYPES:
        return f"SQL cannot read [{field.name}] as a field of the type [{field.type}] does"
    made_when_indexed = {
        "a normalizer": field.kind == "keyword" and field.search_analyzer,
        "a null_value": field.null_value is not None,
        "values copied to it": len(field.source_paths) > 1,
        "a nested path": field.nested_path,
        "a runtime definition": field.runtime,
    }
    found = next((what for what, applies in made_when_indexed.items() if applies), None)
    return found and f"[{field.name}] has {found}, which its column does not reflect"
