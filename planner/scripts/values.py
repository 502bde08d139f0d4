"""Java's values.

Numbers are numpy scalars of the same width, and a char is a uint16. Booleans, strings, lists, maps
and null are Python's own. Collections never hold `Lanes`.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, ClassVar

import numpy as np

from esplan.grammar.painless.faults import Thrown
from esplan.planner.scripts.budget import budget
from esplan.planner.scripts.lanes import type_of, uniform
from esplan.runtime.errors import EsplanError
from esplan.schema.numbers import java_double, java_float

Char = np.uint16
NUMBERS: dict[str, type[Any]] = {
    "byte": np.int8,
    "short": np.int16,
    "char": Char,
    "int": np.int32,
    "long": np.int64,
    "float": np.float32,
    "double": np.float64,
}
_NAMES: dict[type, str] = {
    **{kind: name for name, kind in NUMBERS.items()},
    bool: "boolean",
    str: "String",
    list: "ArrayList",
    dict: "HashMap",
    type(None): "null",
}
MAX_JSON_VALUES = 5_000_000


class JavaObject:
    """The base of every other value that a script can hold."""

    __slots__ = ()
    java_types: ClassVar[tuple[str, ...]] = ("Object",)
    """Its class, then the interfaces that it implements."""

    def __str__(self) -> str:
        return self.java_types[0]

    def to_json(self) -> Any:
        return str(self)


class JavaArray(list[Any]):
    def __init__(self, element: str, items: Iterable[Any]) -> None:
        super().__init__(items)
        self.element = element


class JavaSet(JavaObject):
    java_types = ("HashSet", "LinkedHashSet", "Set", "Collection", "Iterable")

    def __init__(self, items: Iterable[Any] = ()) -> None:
        self.members = dict.fromkeys(items)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.members)

    def __len__(self) -> int:
        return len(self.members)

    def __contains__(self, item: Any) -> bool:
        return item in self.members

    def remove_where(self, unwanted: Callable[[Any], bool]) -> bool:
        before, self.members = len(self), dict.fromkeys([item for item in list(self) if not unwanted(item)])
        return len(self) < before


def type_name(value: Any) -> str:
    if isinstance(value, JavaObject):
        return value.java_types[0]
    return f"{value.element}[]" if type(value) is JavaArray else _NAMES.get(type_of(value), "Object")


def cannot_cast(value: Any, target: str) -> Thrown:
    if value is None:
        return Thrown(f"Cannot use null as [{target}].", "NullPointerException")
    return Thrown(f"Cannot cast from [{type_name(value)}] to [{target}].", "ClassCastException")


def box(value: Any) -> Any:
    """A Python number as the narrower of int and long that holds it, or as a double."""
    if type(value) is float:
        return np.float64(value)
    if type(value) is not int:
        return value
    if -(2**31) <= value < 2**31:
        return np.int32(value)
    return np.int64(value) if -(2**63) <= value < 2**63 else np.float64(value)


def to_java(json: Any) -> Any:
    """A copy of a JSON value that a script can work on."""
    if isinstance(json, dict):
        return {key: to_java(value) for key, value in json.items()}
    if isinstance(json, list | tuple):
        return [to_java(value) for value in json]
    return box(json)


def to_json(value: Any) -> Any:
    """A script's value as plain JSON. A float keeps the digits that Java would print."""
    room = MAX_JSON_VALUES  # Lists that hold each other twice over are small until they are written out.

    def convert(value: Any) -> Any:
        nonlocal room
        value = uniform(value)
        room -= 1 + len(value) // 64 if type(value) is str else 1
        if room < 0:
            raise EsplanError(f"a script's result has more than [{MAX_JSON_VALUES}] values")
        if isinstance(value, np.generic):
            return _number_to_json(value)
        if isinstance(value, dict):
            return {str(convert(key)): convert(item) for key, item in value.items()}
        if isinstance(value, Collection) and not isinstance(value, str):
            return [convert(item) for item in value]
        return value.to_json() if isinstance(value, JavaObject) else value

    try:
        return convert(value)
    except RecursionError:
        raise EsplanError("Iterable object is self-referencing itself") from None


def _number_to_json(number: Any) -> Any:
    if type(number) is Char or not np.isfinite(number):
        return to_text(number)
    return float(str(number)) if type(number) is np.float32 else number.item()


def to_text(value: Any) -> str:
    """`String.valueOf`."""
    value = uniform(value)
    kind = type(value)
    if kind is str:
        text: str = value
        return text
    if value is None or kind is bool:
        return "null" if value is None else str(value).lower()
    if kind is np.float64 or kind is np.float32:
        return (java_double if kind is np.float64 else java_float)(float(value))
    if kind is dict:
        return "{" + join(", ", (join("=", entry) for entry in value.items())) + "}"
    if isinstance(value, Collection):
        return "[" + join(", ", value) + "]"
    if kind is Char:
        return "\N{REPLACEMENT CHARACTER}" if 0xD800 <= value < 0xE000 else chr(value)
    return str(value)


def join(separator: str, values: Iterable[Any]) -> str:
    texts = []
    for value in values:
        texts.append(to_text(value))
        budget.allocate(len(texts[-1]) + len(separator))
    budget.work(len(texts))
    return separator.join(texts)


def equals(left: Any, right: Any) -> bool:
    """`Object.equals`, under which an Integer differs from every Long."""
    if left is right:
        return True
    kind = type(left)
    if kind is not type(right) or kind is JavaArray:
        return False
    if kind is list or kind is dict or kind is JavaSet:
        budget.work(len(left))
        if len(left) != len(right):
            return False
        if kind is list:
            return all(map(equals, left, right))
        return all(key in right and (kind is JavaSet or equals(left[key], right[key])) for key in left)
    return bool(left == right)


def elements(value: Any, varying: bool = False) -> list[Any]:
    """A copy of what a collection holds. A document's values may be `Lanes` only if `varying`."""
    if not isinstance(value, Iterable) or isinstance(value, str | dict):
        raise cannot_cast(value, "Iterable")
    items = list(value if varying or type(value) is list else map(uniform, value))
    budget.allocate(8 * len(items))
    return items
