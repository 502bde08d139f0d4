"""Fields whose values are ranges."""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import Any

from esplan.grammar.mappings import RangeOptions
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.schema.fields.base import FIELD_TYPES, Bounds, Environment, FieldType, field_type

_ENDS = {"gt", "gte", "lt", "lte"}


@field_type("integer_range", "long_range", "float_range", "double_range", "date_range", "ip_range")
class RangeField(FieldType):
    """A range is one term of the column: its two closed ends, packed. `element` is the type of an end."""

    kind = "range"
    model = RangeOptions
    column = "terms"
    takes_objects = True

    def prepare(self, environment: Environment) -> None:
        name = self.type.removesuffix("_range")
        element = FIELD_TYPES[name]
        shared = self.options.model_dump(include={"format", "locale"}, exclude_none=True)
        if shared and name != "date":
            raise EsplanError(f"field [{self.name}] of type [range] should not define a dateTimeFormatter")
        self.element = element(self.name, element.model(type=name, **shared), environment)
        self._layout = struct.Struct(
            {"int64": ">qq", "float64": ">dd"}.get(str(self.element.column), "16s16s")
        )

    def parse(self, value: Any) -> bytes:
        if self.type == "ip_range" and type(value) is str and "/" in value:
            bounds = self.element.equal_to(value)
        elif type(value) is dict:
            bounds = self._closed(value)
        else:
            raise EsplanError(f"error parsing field [{self.name}], expected an object but got {value}")
        if bounds is None:
            raise EsplanError("min value is greater than max value")
        return self._layout.pack(bounds.low, bounds.high)

    def _closed(self, value: Json) -> Bounds | None:
        if unknown := value.keys() - _ENDS:
            raise EsplanError(f"error parsing field [{self.name}], with unknown parameter [{min(unknown)}]")
        low, high = (value.get(f"{side}e", value.get(side)) for side in ("gt", "lt"))
        if str(low).startswith("now") or str(high).startswith("now"):
            raise EsplanError("now is not used at indexing time")
        if self.element.kind != "date":
            low, high = (
                end if end is None or self.type == "ip_range" else self.element.parse(end)
                for end in (low, high)
            )
        return self.element.bounds(
            low, high, "gt" not in value, "lt" not in value, format=self.options.format
        )

    def bounds(self, *ends: Any, **options: Any) -> Bounds | None:
        """A query's ends, as values of `element`."""
        return self.element.bounds(*ends, **options)

    def source_reader(self, format: str | None) -> Callable[[Any], Any]:
        read = self.element.source_reader(format)
        return lambda value: (
            value
            if type(value) is str
            else {side: end if end is None else read(end) for side, end in value.items()}
        )
