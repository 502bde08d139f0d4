"""Whole and floating-point numbers."""

import math
from decimal import Decimal
from typing import Any, ClassVar

from esplan.grammar.mappings import NumberOptions, ScaledFloatOptions, TokenCountOptions
from esplan.runtime.errors import EsplanError
from esplan.schema.decimal_format import DecimalFormat
from esplan.schema.fields.base import (
    Bounds,
    ColumnKind,
    Environment,
    FieldType,
    closed,
    field_type,
    setting_or,
    text_of,
)
from esplan.schema.fields.formats import PatternFormat, ValueFormat
from esplan.schema.numbers import (
    LONG_MAX,
    LONG_MIN,
    adjacent,
    as_text,
    java_double,
    narrow,
    parse_number,
    shortest_float32,
)

_LIMITS = {
    "byte": (-(2**7), 2**7 - 1),
    "short": (-(2**15), 2**15 - 1),
    "integer": (-(2**31), 2**31 - 1),
    "token_count": (-(2**31), 2**31 - 1),
    "long": (LONG_MIN, LONG_MAX),
    "unsigned_long": (0, 2**64 - 1),
}
_STRUCT_CODES = {"half_float": "e", "float": "f", "double": "d"}


class NumberField(FieldType):
    kind = "number"
    model: ClassVar[Any] = NumberOptions

    def prepare(self, environment: Environment) -> None:
        self.coerce = setting_or(self.options.coerce, environment, "mapping.coerce")

    def value_format(self, format: str | None = None, zone: str | None = None) -> ValueFormat:
        self.refuse_formats(None, zone)
        return ValueFormat() if format is None else PatternFormat(DecimalFormat(format))

    def read(self, value: Any) -> int | float | None:
        """A document's value as a number of any size."""
        if type(value) is str:
            if not self.coerce:
                raise EsplanError(f"{self.type.capitalize()} value passed as String")
            return parse_number(value) if value else None
        if type(value) not in (int, float):
            token = "START_OBJECT" if type(value) is dict else f"VALUE_{as_text(value).upper()}"
            raise EsplanError(f"Current token ({token}) not numeric, can not use numeric value accessors")
        number: int | float = value
        return number


@field_type("byte", "short", "integer", "long", "unsigned_long")
class IntegerField(NumberField):
    column: ColumnKind | None = "int64"

    def prepare(self, environment: Environment) -> None:
        super().prepare(environment)
        self.least, self.most = _LIMITS[self.type]
        if self.column and self.type == "unsigned_long":
            self.column = "uint64"

    def parse(self, value: Any) -> int | None:
        number = value if type(value) is int else self.read(value)
        if number is None:
            return None
        self._check_range(number, self.least, self.most)
        if not self.coerce and number != int(number):
            raise EsplanError(
                f"{as_text(number)} cannot be converted to {self.type.capitalize()} without data loss"
            )
        return int(number)

    def _check_range(self, number: float, least: int, most: int) -> None:
        if not least - 1 < number < most + 1:
            kind = f"{'an' if self.type[0] in 'iu' else 'a'} {self.type}"
            raise EsplanError(f"Value [{as_text(number)}] is out of range for {kind}", code="bad-number")

    def equal_to(self, value: Any, *, now: int = 0, zone: str | None = None) -> Bounds | None:
        number = parse_number(value)
        whole = self.least <= number <= self.most and number == int(number)
        return Bounds(int(number), int(number)) if whole else None

    def plain_bounds(self, low: Any, high: Any, include_low: bool, include_high: bool) -> Bounds | None:
        least, most = _LIMITS["integer"] if self.most < 2**31 else (self.least, self.most)
        first, last = least, most
        if low is not None:
            number = self._end(low, least, most)
            first = math.ceil(number) if include_low else math.floor(number) + 1
        if high is not None:
            number = self._end(high, least, most)
            last = math.floor(number) if include_high else math.ceil(number) - 1
        return closed(max(first, least), min(last, most))

    def _end(self, value: Any, least: int, most: int) -> float:
        number = parse_number(value)
        if self.type == "unsigned_long" and not math.isnan(number):
            return min(max(number, -1), 2**64)
        self._check_range(number, least, most)
        return number


@field_type("half_float", "float", "double")
class FloatField(NumberField):
    """The column holds doubles, which a narrower type rounds first."""

    column = "float64"

    def prepare(self, environment: Environment) -> None:
        super().prepare(environment)
        self.code = _STRUCT_CODES[self.type]

    def _narrow(self, number: float) -> float:
        return narrow(narrow(number, "f") if self.code == "e" else number, self.code)

    def _finite(self, number: float) -> float:
        if not math.isfinite(narrowed := self._narrow(number)):
            reason = f"[{self.type}] supports only finite values, but got [{java_double(narrowed)}]"
            raise EsplanError(reason, code="bad-number")
        return narrowed

    def parse(self, value: Any) -> float | None:
        number = self.read(value)
        return None if number is None else self._finite(number)

    def from_source(self, value: Any) -> float | None:
        number = self.parse(value)
        return number if number is None or self.code == "d" else shortest_float32(number)

    def equal_to(self, value: Any, *, now: int = 0, zone: str | None = None) -> Bounds | None:
        number = self._narrow(parse_number(value))
        return Bounds(number, number) if math.isfinite(number) else None

    def plain_bounds(self, low: Any, high: Any, include_low: bool, include_high: bool) -> Bounds | None:
        return closed(self._end(low, include_low, upward=True), self._end(high, include_high, upward=False))

    def _end(self, value: Any, included: bool, *, upward: bool) -> float:
        if value is None:
            return -math.inf if upward else math.inf
        number = self._narrow(parse_number(value))
        return number if included else adjacent(number, self.code, upward)


@field_type("scaled_float")
class ScaledFloatField(NumberField):
    """The column holds what Elasticsearch's doc values give: a whole number times the inverse factor."""

    model = ScaledFloatOptions
    column = "float64"

    def _steps(self, value: Any) -> int | None:
        number = self.read(value)
        if number is not None and not math.isfinite(number):
            raise EsplanError(f"[scaled_float] only supports finite values, but got [{java_double(number)}]")
        if number is None:
            return None
        return math.floor(_within_long(number * self.options.scaling_factor) + 0.5)

    def _value(self, steps: int) -> float:
        return float(steps * (1 / self.options.scaling_factor))

    def _scale(self, value: Any) -> float:
        """In decimal, so that 0.29 at a factor of 100 is 29."""
        scaled = float(Decimal(repr(parse_number(value))) * Decimal(repr(self.options.scaling_factor)))
        return 0 if math.isnan(scaled) else _within_long(scaled)

    def parse(self, value: Any) -> float | None:
        steps = self._steps(value)
        return None if steps is None else self._value(steps)

    def from_source(self, value: Any) -> float | None:
        steps = self._steps(value)
        return None if steps is None else float(steps / self.options.scaling_factor)

    def equal_to(self, value: Any, *, now: int = 0, zone: str | None = None) -> Bounds | None:
        number = self._value(math.floor(self._scale(value) + 0.5))
        return Bounds(number, number)

    def plain_bounds(self, low: Any, high: Any, include_low: bool, include_high: bool) -> Bounds | None:
        first, last = LONG_MIN, LONG_MAX
        if low is not None:
            first = math.ceil(self._scale(low)) if include_low else math.floor(self._scale(low)) + 1
        if high is not None:
            last = math.floor(self._scale(high)) if include_high else math.ceil(self._scale(high)) - 1
        return closed(self._value(first), self._value(last))


def _within_long(number: float) -> float:
    return min(max(number, LONG_MIN), LONG_MAX)


@field_type("token_count")
class TokenCountField(IntegerField):
    model = TokenCountOptions

    def prepare(self, environment: Environment) -> None:
        super().prepare(environment)
        self._analyzer = environment.analysis.analyzer(self.options.analyzer)

    def parse(self, value: Any) -> int:
        if value is self.null_value:
            return int(parse_number(value))
        stream = self._analyzer.stream(text_of(value))
        if self.options.enable_position_increments:
            return stream.size
        return len({token.position for token in stream.tokens})
