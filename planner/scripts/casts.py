"""Java's conversions, and its test of a value's type."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from esplan.planner.scripts.lanes import lanewise, type_of
from esplan.planner.scripts.values import NUMBERS, Char, JavaArray, JavaObject, cannot_cast

_ORDER = list(NUMBERS.values())
_BOXES = ("Byte", "Short", "Character", "Integer", "Long", "Float", "Double")
_TYPES: dict[type, tuple[str, ...]] = {
    **{kind: (name, boxed, "Number") for (name, kind), boxed in zip(NUMBERS.items(), _BOXES, strict=True)},
    bool: ("boolean", "Boolean"),
    str: ("String", "CharSequence"),
    list: ("ArrayList", "LinkedList", "List", "Collection", "Iterable"),
    dict: ("HashMap", "LinkedHashMap", "Map"),
}


def is_instance(value: Any, type_name: str) -> bool:
    if value is None or type_name in ("def", "Object"):
        return value is not None
    if type(value) is JavaArray:
        return type_name in (f"{value.element}[]", "def[]", "Object[]")
    return type_name in (value.java_types if isinstance(value, JavaObject) else _TYPES[type_of(value)])


def widens(source: type, target: type) -> bool:
    """Whether a number converts without a cast."""
    return source is target or (target is not Char and _ORDER.index(source) < _ORDER.index(target))


def convert(number: Any, target: type[Any]) -> Any:
    """A cast between numbers. Integers lose their high bits; fractions are cut off and saturate."""
    source = type_of(number)
    if source is target:
        return number
    if issubclass(source, np.floating) and issubclass(target, np.integer):
        wide = np.int64 if target is np.int64 else np.int32
        return lanewise(lambda x: saturate(x, wide).astype(target), number)
    return lanewise(lambda x: x.astype(target), number)


def saturate(fraction: Any, target: type[Any]) -> Any:
    limits = np.iinfo(target)
    high, low = fraction >= -float(limits.min), fraction <= float(limits.min)
    inside = np.where(high | low | np.isnan(fraction), 0, fraction).astype(target)
    return np.where(high, target(limits.max), np.where(low, target(limits.min), inside))


@cache
def caster(target: str, explicit: bool = False) -> Callable[[Any], Any]:
    """What makes a value fit the type `target`. Only an `explicit` cast may narrow a number."""
    kind = NUMBERS.get(target)

    def to_number(value: Any) -> Any:
        assert kind is not None
        source = type_of(value)
        if source is kind:
            return value
        if source in _ORDER and (explicit or widens(source, kind)):
            return convert(value, kind)
        if explicit and kind is Char and source is str and len(value) == 1:
            return Char(ord(value))
        raise cannot_cast(value, target)

    def to_object(value: Any) -> Any:
        if is_instance(value, target) or (value is None and target != "boolean"):
            return value
        if target in _BOXES and type_of(value) in _ORDER:
            return caster(list(NUMBERS)[_BOXES.index(target)], explicit)(value)
        raise cannot_cast(value, target)

    if target in ("def", "Object", "void"):
        return lambda value: value
    return to_number if kind else to_object


def default_value(type_name: str) -> Any:
    """What a variable or an array's element holds until it is assigned."""
    if type_name in NUMBERS:
        return NUMBERS[type_name](0)
    return False if type_name == "boolean" else None
