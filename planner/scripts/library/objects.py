"""What every value can do, and exceptions."""

from functools import partial
from typing import Any

import numpy as np

from esplan.grammar.painless.faults import Thrown
from esplan.grammar.painless.types import SUPPORTED
from esplan.planner.scripts.budget import budget
from esplan.planner.scripts.library.maths import compare_numbers
from esplan.planner.scripts.members import method, static
from esplan.planner.scripts.values import JavaObject, cannot_cast, equals, to_text, type_name
from esplan.runtime.hashes import java_string_hash

method(object, "toString")(to_text)
method(object, "equals")(equals)
static("Objects.equals")(equals)
static("Objects.toString String.valueOf")(to_text)
static("Objects.isNull")(lambda value: value is None)
static("Objects.nonNull")(lambda value: value is not None)


@static("Objects.hashCode")
@method(object, "hashCode")
def _hash_code(value: Any) -> Any:
    if value is None or type(value) is bool:
        return 0 if value is None else 1231 if value else 1237
    if type(value) is str:
        budget.work(len(value) // 16)
        return java_string_hash(value)
    if not isinstance(value, np.generic):
        raise Thrown(f"[hashCode] of [{type_name(value)}] is outside the Painless that esplan runs.")
    bits: Any = value.view(f"i{value.itemsize}") if value.dtype.kind == "f" else value
    return (bits ^ bits >> 32 if value.itemsize == 8 else bits).astype(np.int32)


@method(object, "compareTo")
def compare(left: Any, right: Any) -> int:
    """Java's natural order."""
    if type(left) is not type(right) or left is None:
        raise cannot_cast(right, type_name(left))
    if isinstance(left, np.generic):
        return compare_numbers(left, right)
    if type(left) is str:
        budget.work(len(left) // 16)
        steps = (ord(x) - ord(y) for x, y in zip(left, right, strict=False) if x != y)
        return next(steps, len(left) - len(right))
    if isinstance(left, list | dict):
        raise cannot_cast(left, "Comparable")
    return int(left > right) - int(left < right)


_PARENTS = {
    "NumberFormatException": "IllegalArgumentException",
    "DateTimeParseException": "DateTimeException",
}


class JavaException(JavaObject):
    java_types = ("Exception", "RuntimeException")

    def __init__(self, kind: str, message: str = "") -> None:
        self.kind, self.message = kind, message

    def __str__(self) -> str:
        return f"java.lang.{self.kind}: {self.message}"

    def is_a(self, kind: str) -> bool:
        return kind in (*self.java_types, _PARENTS.get(self.kind)) or self.kind.endswith(kind)


def _new_exception(kind: str, message: str = "") -> JavaException:
    return JavaException(kind, message)


method(JavaException, "getMessage")(lambda exception: exception.message)
for _kind in SUPPORTED:
    if _kind.endswith("Exception"):
        static(f"{_kind}.new")(partial(_new_exception, _kind))
