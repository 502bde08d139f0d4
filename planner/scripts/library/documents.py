"""`doc`, as scripts see it. The executor supplies the documents."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np

from esplan.grammar.painless.faults import Thrown
from esplan.planner.scripts.budget import budget
from esplan.planner.scripts.lanes import lanewise, uniform
from esplan.planner.scripts.members import Doubles, Varying, method, methods, static
from esplan.planner.scripts.values import JavaObject, to_text
from esplan.runtime.arrays import Array
from esplan.schema import distances

MAX_EMITTED = 100  # Elasticsearch's limit on a runtime field's values in one document


class FieldValues(JavaObject, ABC):
    """`doc['field']`. Its size and its numbers may be `Lanes`."""

    java_types = ("ScriptDocValues", "List", "Collection", "Iterable")

    @abstractmethod
    def size(self) -> Any: ...

    @abstractmethod
    def get(self, index: int) -> Any: ...

    def __len__(self) -> int:
        return int(uniform(self.size()))

    def __iter__(self) -> Iterator[Any]:
        return map(self.get, range(len(self)))

    def __contains__(self, value: Any) -> bool:
        return any(uniform(item) == value for item in self)


class Document(JavaObject, ABC):
    java_types = ("LeafDocLookup", "Map")

    @abstractmethod
    def has(self, name: str) -> bool:
        """Whether the mapping has the field."""

    @abstractmethod
    def get(self, name: str) -> FieldValues: ...

    @abstractmethod
    def vectors(self, name: str) -> tuple[Array, str]:
        """A matrix with each document's dense vector, and the field's `element_type`."""

    @abstractmethod
    def random_score(self, seed: int, name: str | None) -> Any: ...


class Field(JavaObject):
    """`field('name')`, which tolerates a missing value and an unmapped field."""

    java_types = ("Field",)

    def __init__(self, doc: Document, name: str) -> None:
        self.values = doc.get(name) if doc.has(name) else None

    def __len__(self) -> int:
        return 0 if self.values is None else len(self.values)

    def __iter__(self) -> Iterator[Any]:
        return iter(() if self.values is None else self.values)

    def get(self, index: int, default: Any) -> Any:
        return self.values.get(index) if self.values is not None and 0 <= index < len(self) else default


class GeoPoint(JavaObject):
    """Its degrees may be `Lanes`."""

    java_types = ("GeoPoint",)

    def __init__(self, lat: Any, lon: Any) -> None:
        self.lat, self.lon = lat, lon

    def __str__(self) -> str:
        return f"{to_text(self.lat)}, {to_text(self.lon)}"

    def to_json(self) -> Any:
        return {"lat": float(uniform(self.lat)), "lon": float(uniform(self.lon))}


def _point(values: FieldValues) -> GeoPoint:
    point = values.get(0)
    if not isinstance(point, GeoPoint):
        raise Thrown("The field does not hold points.")
    return point


def _define_distance(name: str, measure: Any) -> None:
    @method(FieldValues, name)
    def distance(values: FieldValues, lat: Doubles, lon: Doubles) -> Any:
        point = _point(values)
        return lanewise(measure, point.lat, point.lon, lat, lon)

    @method(FieldValues, f"{name}WithDefault")
    def distance_or(values: FieldValues, lat: Doubles, lon: Doubles, default: Doubles) -> Any:
        return default if uniform(_is_empty(values)) else distance(values, lat, lon)


@method(FieldValues, "isEmpty")
def _is_empty(values: FieldValues) -> Any:
    return lanewise(np.logical_not, values.size())


@static("field", binds="doc")
def _field(doc: Document, name: str) -> Field:
    return Field(doc, name)


@static("$", binds="doc")
def _first_or(doc: Document, name: str, default: Any) -> Any:
    return Field(doc, name).get(0, default)


@static("emit", binds="$emitted")
def _emit(emitted: Any, value: Varying) -> None:
    if len(emitted) == MAX_EMITTED:
        raise Thrown(
            f"Runtime field is emitting [{MAX_EMITTED + 1}] values while the maximum is [{MAX_EMITTED}]"
        )
    budget.allocate_slots(1)
    emitted.append(value)


@static("emit", binds="$emitted")
def _emit_point(emitted: Any, lat: float, lon: float) -> None:
    _emit(emitted, GeoPoint(np.float64(lat), np.float64(lon)))


@method(Document, "containsKey")
def _contains_key(doc: Document, name: str) -> bool:
    return doc.has(name)


_define_distance("arcDistance", distances.arc_distance)
_define_distance("planeDistance", distances.plane_distance)
method(Document, "get")(lambda doc, name: doc.get(name))
method(FieldValues, "size getLength")(lambda values: values.size())
methods(
    FieldValues,
    getValue=lambda values: values.get(0),
    getLat=lambda values: _point(values).lat,
    getLon=lambda values: _point(values).lon,
)
methods(GeoPoint, getLat=lambda point: point.lat, getLon=lambda point: point.lon)
method(Field, "get")(Field.get)
methods(
    Field,
    get=lambda field, default: field.get(0, default),
    size=lambda field: len(field),
    isEmpty=lambda field: not len(field),
)
