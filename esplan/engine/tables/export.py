"""Hits as an Arrow table."""

from collections.abc import Iterator, Sequence
from typing import Any

import orjson

from esplan.engine.node import Engine
from esplan.engine.search import api
from esplan.engine.search.options import SearchOptions
from esplan.engine.tables.arrow import pa
from esplan.engine.targets import Target
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json, dumps
from esplan.schema.fields import FieldType
from esplan.schema.mapping import Mapping
from esplan.schema.source import leaves_of

PAGE = 1_000
_OF_ONE_PAGE = {"size", "from", "search_after", "pit", "knn", "retriever", "rescore", "collapse"}
_WITHOUT_COLUMN = {"aggs", "aggregations", "suggest", "highlight", "explain", "profile"}
_METADATA = {"_index": "string", "_id": "string", "_score": "float32"}
_OPTIONAL_METADATA = ("_routing", "_version", "_seq_no", "_primary_term")
_NUMBERS = {"unsigned_long": "uint64", "float": "float32", "half_float": "float32"}
_NUMBERS |= dict.fromkeys(("long", "integer", "short", "byte"), "int64")
_NUMBERS |= dict.fromkeys(("double", "scaled_float"), "float64")


def to_arrow(engine: Engine, targets: Sequence[Target], body: Json) -> Any:
    """A row for each hit, with a column for each key of the sources and each of the `fields`."""
    if strangers := sorted(body.keys() & _WITHOUT_COLUMN):
        raise EsplanError(f"a table of hits has no place for [{strangers[0]}]", help="use search()")
    hits: list[Json] = [hit for page in _pages(engine, targets, body) for hit in orjson.loads(dumps(page))]
    columns = {name: pa.array([hit.get(name) for hit in hits], type) for name, type in _METADATA.items()}
    for name in _OPTIONAL_METADATA:
        if any(name in hit for hit in hits):
            columns[name] = pa.array([hit.get(name) for hit in hits])
    mappings = [target.index.mapping for target in targets]
    for part, typed_by in (("_source", mappings), ("fields", [])):
        rows = [hit.get(part, {}) for hit in hits]
        for name in dict.fromkeys(name for row in rows for name in row):
            columns[name] = _column([row.get(name) for row in rows], _field(typed_by, name))
    return pa.table(columns)


def _pages(engine: Engine, targets: Sequence[Target], body: Json) -> Iterator[list[Json]]:
    """A table cannot say that a shard is missing from it, so that is an error."""
    if body.keys() & _OF_ONE_PAGE:
        yield api.search(engine, targets, body, SearchOptions(allow_partial_results=False))["hits"]["hits"]
    else:
        size = min([PAGE, *(target.index.settings["max_result_window"] for target in targets)])
        yield from api.scan(engine, targets, {"size": size, "sort": "_score"} | body)


def _field(mappings: list[Mapping], name: str) -> FieldType | None:
    """The field behind a key of the sources, if the indices agree on its type."""
    fields = [field for mapping in mappings if (field := mapping.fields.get(name))]
    return fields[0] if len({field.type for field in fields}) == 1 else None


def _column(cells: list[Any], field: FieldType | None) -> Any:
    """With the field's type, or else the values' own. Values that share no type are JSON text."""
    try:
        if field and field.kind == "dense_vector":
            vectors = [None if cell is None else field.parse(cell) for cell in cells]
            return pa.array(vectors)
        several = any(type(cell) is list for cell in cells)
        if field and (kind := _type_of(field)):
            return _typed(cells, field, kind, several)
        return pa.array([_listed(cell) for cell in cells] if several else cells)
    except (pa.ArrowException, OverflowError, EsplanError):
        return pa.array([None if cell is None else dumps(cell) for cell in cells], pa.string())


def _type_of(field: FieldType) -> Any:
    if field.type in ("date", "date_nanos"):
        return pa.timestamp("ms" if field.type == "date" else "ns", "UTC")
    if field.type in _NUMBERS:
        return pa.type_for_alias(_NUMBERS[field.type])
    return pa.bool_() if field.type == "boolean" else None


def _typed(cells: list[Any], field: FieldType, kind: Any, several: bool) -> Any:
    """A source may hold "12" for a number, and a date in any of its field's formats."""
    read = field.parse if pa.types.is_timestamp(kind) else field.from_source

    def value(cell: Any) -> Any:
        try:
            return None if cell is None else read(cell)
        except EsplanError:  # It was let in by `ignore_malformed`.
            return None

    if several:
        return pa.array(
            [None if c is None else list(map(value, leaves_of(c))) for c in cells], pa.list_(kind)
        )
    return pa.array(list(map(value, cells)), kind)


def _listed(cell: Any) -> Any:
    return cell if cell is None or type(cell) is list else [cell]
