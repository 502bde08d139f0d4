"""Reading many documents one field at a time.

It takes only what needs no decision: mapped fields with values that parse. A document with anything
else in it is left, whole, to the walker.
"""

from __future__ import annotations

from itertools import chain, compress
from typing import Any, TypeAlias

import numpy as np

from esplan.runtime.arrays import I32
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.schema.documents.assembly import Assembly, Piece
from esplan.schema.documents.plain import convert_plain
from esplan.schema.fields.base import IGNORED, FieldType
from esplan.schema.fields.keywords import StringField
from esplan.schema.fields.metadata import IGNORED_FIELD
from esplan.schema.layout import ObjectType
from esplan.schema.mapping import Mapping

Table: TypeAlias = dict[str, list[Any]]  # By key, a JSON value for each document. A vector may be an array.

SPARSE_RATIO = 4  # With more empty cells than this for each full one, gather by document instead.
_NULL = type(None)


def read_columns(
    mapping: Mapping, documents: list[Json], positions: list[int], assembly: Assembly
) -> list[int]:
    """Read the documents at `positions` into `assembly`, and return the positions of those that are left."""
    if not mapping.layout.root.enabled:
        return positions
    reader = _Reader(mapping, len(documents))
    chosen = documents if len(positions) == len(documents) else [documents[at] for at in positions]
    reader.read_objects(mapping.layout.root, np.array(positions, np.int32), chosen)
    return reader.finish(assembly)


def read_table(mapping: Mapping, table: Table, count: int, assembly: Assembly) -> list[int]:
    """The same, for documents that are in columns already."""
    if not mapping.layout.root.enabled:
        return list(range(count))
    reader, owners = _Reader(mapping, count), np.arange(count, dtype=np.int32)
    reader.read_members(mapping.layout.root, [(key, (owners, table[key])) for key in sorted(table)])
    return reader.finish(assembly)


def _select(wanted: Any, owners: I32, values: Any) -> Piece:
    wanted = np.asarray(wanted, bool)
    return owners[wanted], list(compress(values, wanted.tolist())) if type(values) is list else values[wanted]


class _Reader:
    """Beside each list of values runs `owners`, the positions of their documents."""

    def __init__(self, mapping: Mapping, count: int) -> None:
        self._layout = mapping.layout
        self.left = np.zeros(count, bool)
        self.pieces: list[tuple[str, Piece]] = []

    def finish(self, assembly: Assembly) -> list[int]:
        left = np.flatnonzero(self.left)
        for name, (owners, values) in self.pieces:
            piece = _select(~self.left[owners], owners, values) if len(left) else (owners, values)
            assembly.add_column(name, piece)
        return list(left.tolist())

    def read_objects(self, parent: ObjectType, owners: I32, objects: list[Json]) -> None:
        self.read_members(parent, _by_key(owners, objects))

    def read_members(self, parent: ObjectType, members: list[tuple[str, Piece]]) -> None:
        for key, (holders, values) in members:
            node = self._layout.nodes.get(parent.prefix + key)
            if node is None:
                self.left[self._deciding(parent, key, holders, values)] = True
            elif node.nested_path is not None or (isinstance(node, FieldType) and not _is_simple(node)):
                self.left[holders] = True
            elif isinstance(node, FieldType):
                self._read_field(node, holders, values)
            elif node.enabled:
                self._read_children(node, holders, values)

    def _deciding(self, parent: ObjectType, key: str, owners: I32, values: list[Any]) -> I32:
        """The documents in which an unmapped key may add a field or be refused."""
        plain = key.isidentifier() and key[0] != "_" and parent.prefix + key not in self._layout.aliases
        if not (plain and parent.subobjects) or parent.dynamic == "strict":
            return owners
        return owners[:0] if parent.dynamic == "false" else owners[[value is not None for value in values]]

    def _read_children(self, node: ObjectType, owners: I32, values: list[Any]) -> None:
        if (types := set(map(type, values))) != {dict}:
            if list in types:
                owners, values = _unpacked(owners, values)
            self.left[owners[np.array([type(value) not in (dict, _NULL) for value in values], bool)]] = True
            owners, values = _select([type(value) is dict for value in values], owners, values)
        self.read_objects(node, owners, values)

    def _read_field(self, field: FieldType, owners: I32, values: list[Any]) -> None:
        types = set(map(type, values))
        if list in types and field.kind not in ("dense_vector", "geo_point"):
            owners, values = _unpacked(owners, values)
            types = set(map(type, values))
        if field.single_valued:
            self.left[owners[1:][owners[1:] == owners[:-1]]] = True
        self._read_values(field, owners, values, types)

    def _read_values(self, field: FieldType, owners: I32, values: list[Any], types: set[type]) -> None:
        for multi_field in field.multi_fields:
            self._read_values(multi_field, owners, values, types)
        if _NULL in types:
            values = [field.null_value if value is None else value for value in values]
            owners, values = _select([value is not None for value in values], owners, values)
            types = set(map(type, values))
        if float in types and isinstance(field, StringField):  # Only the source says how they are spelled.
            self.left[owners[[type(value) is float for value in values]]] = True
        converted = convert_plain(field, values, types) if values else values
        piece = self._parse_each(field, owners, values) if converted is None else (owners, converted)
        self.pieces.append((field.name, piece))

    def _parse_each(self, field: FieldType, owners: I32, values: list[Any]) -> Piece:
        parsed = []
        for at, value in enumerate(values):
            try:
                if type(value) is list and field.kind not in ("dense_vector", "geo_point"):
                    raise EsplanError("an array inside an array")
                parsed.append(field.parse(value))
            except (EsplanError, RecursionError):
                parsed.append(None)
                self.left[owners[at]] = True
        if ignored := [at for at, value in enumerate(parsed) if value is IGNORED]:
            self.pieces.append((IGNORED_FIELD, (owners[ignored], [field.name] * len(ignored))))
        return _select([value is not None and value is not IGNORED for value in parsed], owners, parsed)


def _is_simple(field: FieldType) -> bool:
    return not (field.compound or field.unsettled or field.copy_to) and all(
        map(_is_simple, field.multi_fields)
    )


def _by_key(owners: I32, objects: list[Json]) -> list[tuple[str, Piece]]:
    keys: set[str] = set().union(*objects)
    cells = sum(map(len, objects))
    if len(keys) * len(objects) > SPARSE_RATIO * cells:
        return _gathered(owners, objects)
    return [(key, _column(key, owners, objects)) for key in sorted(keys)]


def _column(key: str, owners: I32, objects: list[Json]) -> Piece:
    try:
        return owners, [holder[key] for holder in objects]
    except KeyError:
        present = np.array([key in holder for holder in objects], bool)
        return owners[present], [holder[key] for holder in objects if key in holder]


def _gathered(owners: I32, objects: list[Json]) -> list[tuple[str, Piece]]:
    places: dict[str, list[int]] = {}
    for at, holder in enumerate(objects):
        for key in holder:
            places.setdefault(key, []).append(at)
    return [(key, (owners[held], [objects[at][key] for at in held])) for key, held in sorted(places.items())]


def _unpacked(owners: I32, values: list[Any]) -> Piece:
    """With each array replaced by its items."""
    arrays = [value if type(value) is list else (value,) for value in values]
    return np.repeat(owners, list(map(len, arrays))), list(chain.from_iterable(arrays))
