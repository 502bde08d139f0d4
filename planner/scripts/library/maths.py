"""`Math`, and the classes of numbers."""

import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from esplan.grammar.painless.faults import Thrown
from esplan.planner.scripts.casts import caster, convert, saturate
from esplan.planner.scripts.lanes import lanewise
from esplan.planner.scripts.members import CONSTANTS, Doubles, Varying, method, static
from esplan.planner.scripts.values import NUMBERS, Char, to_text
from esplan.schema.numbers import parse_number


def _round(x: Any) -> Any:
    floor = np.floor(x)
    return saturate(floor + (x - floor >= 0.5), np.int64)


def _power(base: Any, exponent: Any) -> Any:
    """Unlike C, Java has no answer for 1 to an infinite or undefined power."""
    return np.where((np.abs(base) == 1) & ~np.isfinite(exponent), np.nan, np.power(base, exponent))


_OF_ONE: dict[str, Callable[[Any], Any]] = {
    "abs": np.abs, "ceil": np.ceil, "floor": np.floor, "rint": np.rint, "round": _round, "signum": np.sign,
    "sqrt": np.sqrt, "cbrt": np.cbrt, "exp": np.exp, "expm1": np.expm1,
    "log": np.log, "log10": np.log10, "log1p": np.log1p,
    "sin": np.sin, "cos": np.cos, "tan": np.tan, "asin": np.arcsin, "acos": np.arccos, "atan": np.arctan,
    "sinh": np.sinh, "cosh": np.cosh, "tanh": np.tanh, "toDegrees": np.degrees, "toRadians": np.radians,
    "nextUp": lambda x: np.nextafter(x, np.inf), "nextDown": lambda x: np.nextafter(x, -np.inf),
}  # fmt: skip
_OF_TWO: dict[str, Callable[[Any, Any], Any]] = {
    "max": np.maximum, "min": np.minimum, "pow": _power,
    "atan2": np.arctan2, "hypot": np.hypot, "copySign": np.copysign,
}  # fmt: skip


def _of_one(function: Callable[[Any], Any]) -> Callable[..., Any]:
    def apply(x: Doubles) -> Any:
        return lanewise(function, x)

    return apply


def _of_two(function: Callable[[Any, Any], Any], type_name: str = "double") -> Callable[..., Any]:
    fit = caster(type_name)

    def apply(x: Varying, y: Varying) -> Any:
        return lanewise(function, fit(x), fit(y))

    return apply


for _owner in ("Math", "StrictMath"):
    CONSTANTS[_owner, "E"], CONSTANTS[_owner, "PI"] = np.float64(math.e), np.float64(math.pi)
    for _name, _unary in _OF_ONE.items():
        static(f"{_owner}.{_name}")(_of_one(_unary))
    for _name, _binary in _OF_TWO.items():
        static(f"{_owner}.{_name}")(_of_two(_binary))


def _define_box(box: str, primitive: str) -> None:
    kind = NUMBERS[primitive]
    is_integer = issubclass(kind, np.integer)

    @static(f"{box}.parse{primitive.title()}")
    def parse(text: str, radix: int = 10) -> Any:
        try:
            if is_integer and not re.fullmatch(r"[-+]?[0-9a-zA-Z]{1,64}", text):
                raise ValueError
            return kind(int(text, radix) if is_integer else parse_number(text))
        except (ValueError, OverflowError):
            raise Thrown(f'For input string: "{text}"', "NumberFormatException") from None

    @method(tuple(NUMBERS.values()), f"{primitive}Value")
    def value_as(number: Varying) -> Any:
        return convert(number, kind)

    fit = caster(primitive)
    static(f"{box}.valueOf")(lambda value: parse(value) if type(value) is str else fit(value))
    static(f"{box}.toString")(lambda number: to_text(fit(number)))
    static(f"{box}.compare")(lambda x, y: compare_numbers(fit(x), fit(y)))
    for name, function in (("max", np.maximum), ("min", np.minimum), ("sum", np.add)):
        static(f"{box}.{name}")(_of_two(function, primitive))
    if is_integer:
        CONSTANTS[box, "MIN_VALUE"], CONSTANTS[box, "MAX_VALUE"] = (
            kind(np.iinfo(kind).min),
            kind(np.iinfo(kind).max),
        )
        unsigned = 1 << np.iinfo(kind).bits
        static(f"{box}.toHexString")(lambda number: f"{int(fit(number)) % unsigned:x}")
        static(f"{box}.toBinaryString")(lambda number: f"{int(fit(number)) % unsigned:b}")
        static(f"{box}.bitCount")(lambda number: (int(fit(number)) % unsigned).bit_count())
        return
    CONSTANTS[box, "MIN_VALUE"], CONSTANTS[box, "MAX_VALUE"] = (
        np.finfo(kind).smallest_subnormal,
        np.finfo(kind).max,
    )
    for name, value in (("NaN", math.nan), ("POSITIVE_INFINITY", math.inf), ("NEGATIVE_INFINITY", -math.inf)):
        CONSTANTS[box, name] = kind(value)
    for name, test in (("isNaN", np.isnan), ("isInfinite", np.isinf), ("isFinite", np.isfinite)):
        method(kind, name)(static(f"{box}.{name}")(_of_one(test)))


for _primitive in ("byte", "short", "int", "long", "float", "double"):
    _define_box("Integer" if _primitive == "int" else _primitive.title(), _primitive)


def compare_numbers(left: Any, right: Any) -> int:
    """NaN comes last."""
    return int(left > right or left != left) - int(left < right or right != right)


CONSTANTS["Boolean", "TRUE"], CONSTANTS["Boolean", "FALSE"] = True, False
static("Boolean.parseBoolean Boolean.valueOf")(lambda value: to_text(value).lower() == "true")
static("Boolean.toString Character.toString")(to_text)
method(bool, "booleanValue")(lambda value: value)


def _of_char(function: Callable[[str], Any]) -> Callable[..., Any]:
    def apply(code: int) -> Any:
        result = function(chr(code))
        return result if type(result) is bool else Char(ord(result) if len(result) == 1 else code)

    return apply


for _name, _on_text in {
    "isDigit": str.isdecimal, "isLetter": str.isalpha, "isLetterOrDigit": str.isalnum,
    "isWhitespace": str.isspace, "isUpperCase": str.isupper, "isLowerCase": str.islower,
    "toUpperCase": str.upper, "toLowerCase": str.lower,
}.items():  # fmt: skip
    static(f"Character.{_name}")(_of_char(_on_text))
