"""An Arrow column as the values that JSON documents would hold."""

from base64 import b64encode
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import orjson

from esplan.engine.tables.arrow import pa, pc
from esplan.runtime.arrays import Array
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json, dumps

Cells = list[Any]


def cells_of(column: Any, name: str) -> Cells:
    """A null, a NaN and an infinity are None."""
    for applies, convert in _CONVERSIONS:
        if applies(column.type):
            return convert(column, name)
    raise EsplanError(
        f"the column [{name}] has the type [{column.type}], which no field can hold",
        help="cast it to a number or a string, or leave it out",
    )


def rows_of(columns: dict[str, Cells], count: int) -> list[Json]:
    rows: list[Json] = [{} for _ in range(count)]
    for name, cells in columns.items():
        for row, cell in zip(rows, cells, strict=True):
            row[name] = cell
    return rows


def matrix_of(column: Any) -> Array | None:
    """The column's own memory, if it holds lists of float32 that are whole and of one length."""
    if not (_is_list(column.type) and pa.types.is_float32(column.type.value_type)) or column.null_count:
        return None
    items, lengths = column.flatten(), pc.unique(pc.list_value_length(column))
    return items.to_numpy().reshape(len(column), -1) if len(lengths) == 1 and not items.null_count else None


def _plain(column: Any, name: str) -> Cells:
    cells: Cells = column.to_pylist()
    return cells


def _floats(column: Any, name: str) -> Cells:
    """By way of text, so that the float32 nearest to 0.1 is 0.1."""
    cells: Cells = orjson.loads(dumps(column.to_numpy(zero_copy_only=False)))
    return cells


def _decimals(column: Any, name: str) -> Cells:
    return [None if text is None else orjson.loads(text) for text in _texts(column, name)]


def _instants(column: Any, name: str) -> Cells:
    """One with no zone is in UTC, as Elasticsearch reads it."""
    text = column.cast(pa.timestamp(column.type.unit)).cast(pa.string())
    return _plain(pc.binary_join_element_wise(pc.replace_substring(text, " ", "T"), "Z", ""), name)


def _texts(column: Any, name: str) -> Cells:
    return _plain(column.cast(pa.string()), name)


def _bytes(column: Any, name: str) -> Cells:
    return [None if cell is None else b64encode(cell).decode() for cell in column.to_pylist()]


def _lists(column: Any, name: str) -> Cells:
    items = cells_of(column.flatten(), name)
    ends = pc.cumulative_sum(pc.list_value_length(column).fill_null(0)).to_pylist()
    return _with_nulls(column, [items[start:end] for start, end in pairwise([0, *ends])])


def _structs(column: Any, name: str) -> Cells:
    members = zip(column.type.names, column.flatten(), strict=True)
    columns = {key: cells_of(member, f"{name}.{key}") for key, member in members}
    return _with_nulls(column, rows_of(columns, len(column)))


def _maps(column: Any, name: str) -> Cells:
    entry = pa.struct([column.type.key_field, column.type.item_field])
    return [
        None if pairs is None else {str(key): value for key, value in map(dict.values, pairs)}
        for pairs in _lists(column.cast(pa.list_(entry)), name)
    ]


def _categories(column: Any, name: str) -> Cells:
    values = cells_of(column.dictionary, name)
    return [None if at is None else values[at] for at in column.indices.to_pylist()]


def _with_nulls(column: Any, cells: Cells) -> Cells:
    if column.null_count:
        for at in pc.indices_nonzero(column.is_null()).to_pylist():
            cells[at] = None
    return cells


def _any_of(*kinds: str) -> Callable[[Any], bool]:
    tests = [getattr(pa.types, f"is_{kind}") for kind in kinds]
    return lambda type: any(test(type) for test in tests)


_is_list = _any_of("list", "large_list", "fixed_size_list")
_CONVERSIONS: list[tuple[Callable[[Any], bool], Callable[[Any, str], Cells]]] = [
    (_any_of("string", "large_string", "string_view", "integer", "boolean", "null"), _plain),
    (_any_of("floating"), _floats),
    (_any_of("decimal"), _decimals),
    (_any_of("timestamp"), _instants),
    (_any_of("date", "time"), _texts),
    (_any_of("binary", "large_binary", "binary_view", "fixed_size_binary"), _bytes),
    (_is_list, _lists),
    (_any_of("struct"), _structs),
    (_any_of("map"), _maps),
    (_any_of("dictionary"), _categories),
    (pa.uuid().equals, lambda column, _: [cell and str(cell) for cell in column.to_pylist()]),
]
