"""Streams, which are worked out at once, and the like methods that Painless adds to collections."""

from collections.abc import Iterator
from functools import reduce
from typing import Any

import numpy as np

from esplan.grammar.painless.faults import Thrown
from esplan.planner.scripts.budget import budget
from esplan.planner.scripts.casts import caster, default_value
from esplan.planner.scripts.library.collections import COLLECTIONS, order_by
from esplan.planner.scripts.members import Callback, method, methods, static
from esplan.planner.scripts.operators import BINARY, truth
from esplan.planner.scripts.values import JavaArray, JavaObject, JavaSet, elements, join


class Stream(JavaObject):
    java_types = ("Stream",)

    def __init__(self, items: list[Any], element: str = "def") -> None:
        budget.allocate_slots(len(items))
        self.items, self.element = items, element

    def __iter__(self) -> Iterator[Any]:
        return iter(self.items)

    def but(self, items: list[Any]) -> "Stream":
        return Stream(items, self.element)


class Optional(JavaObject):
    java_types = ("Optional", "OptionalDouble")

    def __init__(self, value: Any) -> None:
        self.value = value

    def get(self) -> Any:
        if self.value is None:
            raise Thrown("No value present", "NoSuchElementException")
        return self.value


_BOTH = (*COLLECTIONS, Stream)


@method(_BOTH, "forEach each")
def _for_each(items: Any, action: Callback) -> None:
    for item in elements(items):
        action(item)


@method(COLLECTIONS, "findAll")
def _find_all(items: Any, wanted: Callback) -> list[Any]:
    return [item for item in elements(items) if truth(wanted(item))]


@method(COLLECTIONS, "collect")
def _map(items: Any, function: Callback) -> list[Any]:
    return [function(item) for item in elements(items)]


@method(_BOTH, "anyMatch any")
def _any(items: Any, wanted: Callback) -> bool:
    return any(truth(wanted(item)) for item in elements(items))


@method(_BOTH, "allMatch every")
def _every(items: Any, wanted: Callback) -> bool:
    return all(truth(wanted(item)) for item in elements(items))


@method(_BOTH, "sum")
def _sum(items: Any) -> Any:
    element = items.element if type(items) is Stream and items.element != "def" else "double"
    return reduce(BINARY["+"], map(caster(element), elements(items)), default_value(element))


@method(COLLECTIONS, "join")
def _join(items: Any, separator: str) -> str:
    return join(separator, elements(items))


@method(Stream, "flatMap")
def _flat_map(stream: Stream, function: Callback) -> Stream:
    return Stream([item for inner in _map(stream, function) for item in elements(inner)])


@method(Stream, "limit")
def _limit(stream: Stream, count: int) -> Stream:
    return stream.but(stream.items[: max(count, 0)])


@method(Stream, "skip")
def _skip(stream: Stream, count: int) -> Stream:
    return stream.but(stream.items[max(count, 0) :])


@method(Stream, "reduce")
def _reduce(stream: Stream, function: Callback) -> Optional:
    return Optional(reduce(function, stream.items) if stream.items else None)


@method(Stream, "reduce")
def _reduce_from(stream: Stream, start: Any, function: Callback) -> Any:
    return reduce(function, stream.items, start)


@method(Stream, "collect")
def _collect(stream: Stream, collector: Callback) -> Any:
    return collector(stream.items)


@static("Collectors.joining")
def _joining(separator: str = "", prefix: str = "", suffix: str = "") -> Callback:
    return Callback(lambda items: join("", (prefix, join(separator, items), suffix)))


@static("Collectors.toMap")
def _to_map(key: Callback, value: Callback) -> Callback:
    return Callback(lambda items: {key(item): value(item) for item in items})


def _define_numeric_stream(element: str) -> None:
    @method(Stream, f"mapTo{element.title()}")
    def map_to(stream: Stream, function: Callback) -> Stream:
        return Stream([caster(element)(item) for item in _map(stream, function)], element)


for _element in ("int", "long", "double"):
    _define_numeric_stream(_element)
methods(
    COLLECTIONS,
    stream=lambda items: Stream(elements(items)),
    asList=lambda items: elements(items),
    find=lambda items, wanted: next(iter(_find_all(items, wanted)), None),
)
methods(
    Stream,
    filter=lambda stream, wanted: stream.but(_find_all(stream, wanted)),
    map=lambda stream, function: stream.but(_map(stream, function)),
    boxed=lambda stream: Stream(stream.items),
    distinct=lambda stream: stream.but(list(JavaSet(stream))),
    sorted=lambda stream, comparator=None: stream.but(sorted(stream, key=order_by(comparator))),
    noneMatch=lambda stream, wanted: not _any(stream, wanted),
    count=lambda stream: np.int64(len(stream.items)),
    findFirst=lambda stream: Optional(next(iter(stream), None)),
    findAny=lambda stream: Optional(next(iter(stream), None)),
    max=lambda stream, comparator=None: Optional(max(stream, key=order_by(comparator), default=None)),
    min=lambda stream, comparator=None: Optional(min(stream, key=order_by(comparator), default=None)),
    average=lambda stream: Optional(_sum(stream.items) / len(stream.items) if stream.items else None),
    toArray=lambda stream: JavaArray(stream.element, stream),
    toList=lambda stream: elements(stream),
)
method(Optional, "get getAsInt getAsLong getAsDouble")(Optional.get)
methods(
    Optional,
    isPresent=lambda optional: optional.value is not None,
    orElse=lambda optional, other: other if optional.value is None else optional.value,
)
static("Arrays.stream")(lambda items: Stream(elements(items)))
static("Collectors.toList")(lambda: Callback(elements))
static("Collectors.toSet")(lambda: Callback(JavaSet))
static("Optional.of Optional.ofNullable")(lambda value: Optional(value))
