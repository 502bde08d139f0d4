"""Java's operators. Each is written once, for a single value and for `Lanes` alike."""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from esplan.grammar.painless.faults import Thrown
from esplan.planner.scripts.lanes import Lanes, lanewise, type_of, uniform
from esplan.planner.scripts.values import NUMBERS, cannot_cast, equals, join, type_name

Binary: TypeAlias = Callable[[Any, Any], Any]

_WIDEST_FIRST = (np.float64, np.float32, np.int64)
PROMOTED: dict[tuple[type, type], type[Any]] = {
    (left, right): next((kind for kind in _WIDEST_FIRST if kind in (left, right)), np.int32)
    for left in NUMBERS.values()
    for right in NUMBERS.values()
}
"""The type in which two numbers meet."""
_PROMOTED_INTEGERS = {pair: kind for pair, kind in PROMOTED.items() if issubclass(kind, np.integer)}


def _mismatch(symbol: str, *operands: Any) -> Thrown:
    kind = "NullPointerException" if any(x is None for x in operands) else "ClassCastException"
    types = " and ".join(f"[{type_name(operand)}]" for operand in operands)
    return Thrown(f"Cannot apply [{symbol}] operation to types {types}.", kind)


def _numeric(
    symbol: str,
    function: Binary,
    otherwise: Binary | None = None,
    promoted: dict[tuple[type, type], type[Any]] = PROMOTED,
) -> Binary:
    """`function` gets two numbers of one type. `otherwise` gets operands that are not both numbers."""

    def apply(left: Any, right: Any) -> Any:
        kind = promoted.get((type(left), type(right)))
        if kind is not None:
            result = function(kind(left), kind(right))
            return bool(result) if type(result) is np.bool_ else result
        common = promoted.get((type_of(left), type_of(right)))
        if common is not None:
            return lanewise(lambda x, y: function(common(x), common(y)), left, right)
        if otherwise is None:
            raise _mismatch(symbol, left, right)
        return otherwise(left, right)

    return apply


def _concatenate(left: Any, right: Any) -> str:
    if type(left) is not str and type(right) is not str:
        raise _mismatch("+", left, right)
    return join("", (left, right))


def _quotient(left: Any, right: Any) -> Any:
    """Integer division rounds towards zero."""
    return left / right if left.dtype.kind == "f" else (left - np.fmod(left, right)) // right


def _division(symbol: str, function: Binary) -> Binary:
    divide = _numeric(symbol, function)

    def apply(left: Any, right: Any) -> Any:
        if (type_of(left), type_of(right)) in _PROMOTED_INTEGERS and _has_zero(right):
            raise Thrown("/ by zero", "ArithmeticException")
        return divide(left, right)

    return apply


def _has_zero(number: Any) -> bool:
    if type(number) is Lanes:
        return not number.table.all() and uniform(lanewise(np.logical_not, number))
    return not number


def _bitwise(symbol: str, function: Binary) -> Binary:
    def on_booleans(left: Any, right: Any) -> Any:
        if type_of(left) is not bool or type_of(right) is not bool:
            raise _mismatch(symbol, left, right)
        return lanewise(function, left, right)

    return _numeric(symbol, function, on_booleans, _PROMOTED_INTEGERS)


def _shift(symbol: str, function: Binary) -> Binary:
    """The result has the left side's type, and only the low bits of the distance count."""

    def apply(left: Any, right: Any) -> Any:
        if (type_of(left), type_of(right)) not in _PROMOTED_INTEGERS:
            raise _mismatch(symbol, left, right)
        kind = PROMOTED[type_of(left), np.int32]
        mask = 63 if kind is np.int64 else 31
        return lanewise(lambda x, distance: function(kind(x), kind(distance & mask)), left, right)

    return apply


def _shift_unsigned(number: Any, distance: Any) -> Any:
    unsigned = f"u{number.itemsize}"
    return (number.astype(unsigned) >> distance.astype(unsigned)).astype(number.dtype)


def _same_boolean_or(compare: Binary) -> Binary:
    def apply(left: Any, right: Any) -> Any:
        if type_of(left) is bool and type_of(right) is bool:
            return lanewise(operator.eq, left, right)
        return compare(left, right)

    return _numeric("==", operator.eq, apply)


def _negated(test: Binary) -> Binary:
    return lambda left, right: logical_not(test(left, right))


def logical_not(value: Any) -> Any:
    if type_of(value) is not bool:
        raise cannot_cast(value, "boolean")
    return lanewise(np.logical_not, value) if type(value) is Lanes else not value


def truth(value: Any) -> bool:
    """A condition, on which all documents of the run agree."""
    if value is True or value is False:
        return value
    if type_of(value) is not bool:
        raise cannot_cast(value, "boolean")
    return bool(uniform(value))


def _unary(
    symbol: str, function: Callable[[Any], Any], promoted: dict[tuple[type, type], type[Any]] = PROMOTED
) -> Callable[[Any], Any]:
    def apply(value: Any) -> Any:
        kind = promoted.get((type_of(value), np.int32))
        if kind is None:
            raise _mismatch(symbol, value)
        return lanewise(lambda x: function(kind(x)), value)

    return apply


_equal, _identical = _same_boolean_or(equals), _same_boolean_or(operator.is_)

BINARY: dict[str, Binary] = {
    "+": _numeric("+", operator.add, _concatenate),
    "-": _numeric("-", operator.sub),
    "*": _numeric("*", operator.mul),
    "/": _division("/", _quotient),
    "%": _division("%", np.fmod),
    "<": _numeric("<", operator.lt),
    "<=": _numeric("<=", operator.le),
    ">": _numeric(">", operator.gt),
    ">=": _numeric(">=", operator.ge),
    "==": _equal,
    "!=": _negated(_equal),
    "===": _identical,
    "!==": _negated(_identical),
    "&": _bitwise("&", operator.and_),
    "|": _bitwise("|", operator.or_),
    "^": _bitwise("^", operator.xor),
    "<<": _shift("<<", operator.lshift),
    ">>": _shift(">>", operator.rshift),
    ">>>": _shift(">>>", _shift_unsigned),
}
UNARY: dict[str, Callable[[Any], Any]] = {
    "-": _unary("-", operator.neg),
    "+": _unary("+", operator.pos),
    "~": _unary("~", operator.invert, _PROMOTED_INTEGERS),
    "!": logical_not,
}
