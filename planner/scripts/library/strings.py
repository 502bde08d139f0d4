"""Strings. Lengths and positions count UTF-16 units, as in Java."""

import base64
import hashlib
import re
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import partial
from typing import Any

import numpy as np

from esplan.grammar.painless.faults import Thrown
from esplan.planner.scripts.budget import budget
from esplan.planner.scripts.members import CONSTANTS, method, methods, static
from esplan.planner.scripts.values import Char, JavaArray, JavaObject, elements, join, to_text, type_name

_SPECIFIER = re.compile(r"%(?:([1-9][0-9]?)\$)?([-+0, ]*)([0-9]{0,4})(?:\.([0-9]{1,2}))?(.?)", re.DOTALL)


class Locale(JavaObject):
    java_types = ("Locale",)


for _name in ("ROOT", "ENGLISH", "US"):
    CONSTANTS["Locale", _name] = Locale()


def _units(text: str) -> str:
    """With each character beyond the basic plane as its two surrogates."""
    if text.isascii() or max(text) < "\U00010000":
        return text
    budget.work(len(text) // 8)
    return "".join(map(chr, np.frombuffer(text.encode("utf-16-le"), "<u2").tolist()))


@method(str, "length")
def length(text: str) -> int:
    return len(_units(text))


@method(str, "substring subSequence")
def _substring(text: str, start: int, end: int = 2**31) -> str:
    units = _units(text)
    end = len(units) if end == 2**31 else end
    if not 0 <= start <= end <= len(units):
        raise Thrown(
            f"Range [{start}, {end}) out of bounds for length {len(units)}", "StringIndexOutOfBoundsException"
        )
    return units[start:end].encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


@method(str, "charAt")
def _char_at(text: str, index: int) -> Any:
    units = _units(text)
    if not 0 <= index < len(units):
        raise Thrown(
            f"Index {index} out of bounds for length {len(units)}", "StringIndexOutOfBoundsException"
        )
    return Char(ord(units[index]))


@method(str, "indexOf")
def _index_of(text: str, part: str, start: int = 0) -> int:
    return _units(text).find(_units(part), max(start, 0))


@method(str, "lastIndexOf")
def _last_index_of(text: str, part: str, start: int = 2**31) -> int:
    return _units(text).rfind(_units(part), 0, start + length(part)) if start >= 0 else -1


@method(str, "replace")
def _replace(text: str, old: str, new: str) -> str:
    budget.allocate(text.count(old) * len(new))
    return text.replace(old, new)


@method(str, "repeat")
def _repeat(text: str, count: int) -> str:
    if count < 0:
        raise Thrown(f"count is negative: {count}")
    budget.allocate(len(text) * count)
    return text * count


@method(str, "splitOnToken")
def _split_on_token(text: str, token: str, limit: int = -1) -> JavaArray:
    budget.allocate_slots(text.count(token))
    return JavaArray("String", text.split(token, limit - 1 if limit > 0 else -1) if token else [text])


@method(str, "toCharArray")
def _to_char_array(text: str) -> JavaArray:
    budget.allocate_slots(len(text))
    return JavaArray("char", (Char(ord(unit)) for unit in _units(text)))


@method(str, "toLowerCase")
def _to_lower_case(text: str, locale: Locale = CONSTANTS["Locale", "ROOT"]) -> str:
    return text.lower()


@method(str, "toUpperCase")
def _to_upper_case(text: str, locale: Locale = CONSTANTS["Locale", "ROOT"]) -> str:
    return text.upper()


@method(str, "contains")
def _contains(text: str, part: str) -> bool:
    return part in text


@method(str, "startsWith")
def _starts_with(text: str, prefix: str, start: int = 0) -> bool:
    return start >= 0 and _units(text).startswith(_units(prefix), start)


@method(str, "endsWith")
def _ends_with(text: str, suffix: str) -> bool:
    return text.endswith(suffix)


@method(str, "concat")
def _concat(text: str, other: str) -> str:
    return join("", (text, other))


@static("String.join")
def _join(separator: str, parts: Any) -> str:
    return join(separator, elements(parts))


def _digest(algorithm: str, text: str) -> str:
    return hashlib.new(algorithm, text.encode()).hexdigest()


methods(
    str,
    isEmpty=lambda text: not text,
    isBlank=lambda text: not text.strip(),
    trim=lambda text: text.strip("".join(map(chr, range(33)))),
    strip=lambda text: text.strip(),
    equalsIgnoreCase=lambda text, other: type(other) is str and text.lower() == other.lower(),
    encodeBase64=lambda text: base64.b64encode(text.encode()).decode(),
    decodeBase64=lambda text: base64.b64decode(text, validate=True).decode(errors="replace"),
    sha1=partial(_digest, "sha1"),
    sha256=partial(_digest, "sha256"),
    sha512=partial(_digest, "sha512"),
)


@static("String.format")
def _format(template: str, arguments: Any) -> str:
    given = elements(arguments)
    in_turn = iter(given)

    def fill(specifier: re.Match[str]) -> str:
        place, flags, width, precision, conversion = specifier.groups("")
        if conversion in ("%", "n"):
            return "%" if conversion == "%" else "\n"
        value = next(iter(given[int(place) - 1 :]) if place else in_turn, specifier)
        if value is specifier:
            raise Thrown(f"Format specifier '{specifier[0]}'", "MissingFormatArgumentException")
        text = _formatted(value, flags, width, precision, conversion)
        text = text.ljust(int(width or 0)) if "-" in flags else text.rjust(int(width or 0))
        budget.allocate(len(text))
        return text

    return _SPECIFIER.sub(fill, template)


def _formatted(value: Any, flags: str, width: str, precision: str, conversion: str) -> str:
    style = (
        "".join(flag for flag in "+ " if flag in flags) + f"0{width}" * ("0" in flags) + "," * ("," in flags)
    )
    if conversion == "s" or value is None:
        return to_text(value)[: int(precision) if precision else None]
    if conversion in ("d", "x", "X") and isinstance(value, np.signedinteger):
        return format(
            int(value) if conversion == "d" else int(value) % 256**value.itemsize, style + conversion
        )
    if conversion == "f" and isinstance(value, np.floating):
        if not np.isfinite(value):
            return to_text(value)
        step = Decimal(1).scaleb(-int(precision or 6))
        return format(
            Decimal(repr(float(value))).quantize(step, context=Context(500, ROUND_HALF_UP)), style + "f"
        )
    raise Thrown(
        f"esplan cannot format [{type_name(value)}] as [%{conversion}]", "IllegalFormatConversionException"
    )


class StringBuilder(JavaObject):
    java_types = ("StringBuilder", "StringBuffer", "CharSequence")

    def __init__(self, text: str) -> None:
        self.parts = [text]

    def __str__(self) -> str:
        self.parts = [join("", self.parts)]
        return self.parts[0]


@method(StringBuilder, "append")
def _append(builder: StringBuilder, value: Any) -> StringBuilder:
    builder.parts.append(to_text(value))
    budget.allocate_slots(1)
    return builder


@method(StringBuilder, "reverse")
def _reverse(builder: StringBuilder) -> StringBuilder:
    builder.parts = [str(builder)[::-1]]
    return builder


@method(StringBuilder, "setLength")
def _set_length(builder: StringBuilder, size: int) -> None:
    builder.parts = [_substring(str(builder), 0, size)]


static("StringBuilder.new StringBuffer.new")(
    lambda start="": StringBuilder(start if type(start) is str else "")
)
method(StringBuilder, "length")(lambda builder: length(str(builder)))
