"""Where an aggregation's values come from, and how they print."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, cast

from esplan.grammar.aggregations.base import ValueOptions
from esplan.grammar.base import as_text
from esplan.planner.aggregations.compiler import Site
from esplan.planner.tree import Value
from esplan.runtime.errors import EsplanError, Unsupported
from esplan.schema.fields import FieldType
from esplan.schema.fields.formats import ValueFormat
from esplan.schema.mapping import Mapping

if TYPE_CHECKING:
    from esplan.planner.scripts.compiled import CompiledScript

ValueKind: TypeAlias = Literal[
    "keyword", "long", "unsigned_long", "double", "date", "boolean", "ip", "geo_point", "range"
]

# The first of each is what a script yields, or an unmapped field holds, if `value_type` does not say.
NUMBERS: tuple[ValueKind, ...] = ("double", "long", "unsigned_long", "date", "boolean")
DATES: tuple[ValueKind, ...] = ("date", "double", "long", "unsigned_long", "boolean")
SCALARS: tuple[ValueKind, ...] = ("keyword", "ip", *NUMBERS)
ANY: tuple[ValueKind, ...] = (*SCALARS, "geo_point", "range")
WORDS: tuple[ValueKind, ...] = ("keyword",)
POINTS: tuple[ValueKind, ...] = ("geo_point",)
ADDRESSES: tuple[ValueKind, ...] = ("ip",)

_KIND_OF_FIELD: dict[str, ValueKind] = {
    **dict.fromkeys(("text", "keyword", "constant", "id", "join", "binary"), "keyword"),
    **{kind: kind for kind in ("date", "boolean", "ip", "geo_point", "range")},
}
_KIND_OF_COLUMN: dict[str | None, ValueKind] = {
    "int64": "long",
    "uint64": "unsigned_long",
    "float64": "double",
}
_KIND_OF_VALUE_TYPE: dict[str, ValueKind] = {
    "string": "keyword",
    **dict.fromkeys(("byte", "short", "integer"), "long"),
    **dict.fromkeys(("float", "number", "numeric"), "double"),
}


@dataclass(frozen=True, slots=True)
class Format:
    """Values print and read as those of a field of `type` do. Dates are always in milliseconds."""

    type: str = "double"
    pattern: str | None = None
    zone: str | None = None
    locale: str | None = None

    @property
    def codec(self) -> ValueFormat:
        return _codec(self.type, self.pattern, self.zone, self.locale)

    def text(self, value: Any) -> str:
        """A key or a metric's value as its `_as_string` shows it."""
        return as_text(self.codec.format(value))


@lru_cache(maxsize=256)
def _codec(type: str, pattern: str | None, zone: str | None, locale: str | None) -> ValueFormat:
    definition = {"type": type, **({"locale": locale} if locale else {})}
    return Mapping.parse({"properties": {"value": definition}}).fields["value"].value_format(pattern, zone)


@dataclass(frozen=True, slots=True)
class Source:
    """A field's values, a script's, or a script's for each of the field's. With neither there are none.

    A document without a value has `missing`, unless that is None. With `nanos`, the field holds
    nanoseconds, which are read as milliseconds.
    """

    kind: ValueKind
    format: Format
    field: str | None = None
    script: CompiledScript | None = None
    missing: Value | None = None
    nanos: bool = False

    @property
    def mapped(self) -> bool:
        return self.field is not None or self.script is not None or self.missing is not None

    def __str__(self) -> str:
        return "a script" if self.script else self.field or "an unmapped field"


def compile_source(
    options: ValueOptions, site: Site, kinds: Collection[ValueKind] = NUMBERS, zone: str | None = None
) -> Source:
    """The values that `options` name, which must be of one of `kinds`."""
    field = site.ctx.mapping.field(options.field) if options.field is not None else None
    if field is None:
        kind = _stated_kind(options, site, kinds) or next(iter(kinds))
        source = Source(kind, Format(kind) if kind == "keyword" else Format(kind, options.format, zone))
    else:
        source = _read_field(field, options, site, kinds, zone)
    if options.format is not None or zone is not None:
        with site.ctx.inside("time_zone" if options.format is None else "format"):
            _ = source.format.codec
    if options.script is not None and (field is not None or options.field is None):
        source = _with_script(source, options, site)
    if options.missing is not None:
        with site.ctx.inside("missing"):
            source = _with_missing(source, options.missing, site)
    return source


def parse_value(source: Source, value: Any, site: Site) -> Value:
    """A value written in the request, in the form that `source` yields."""
    if source.kind == "double":
        return parse_double(value)
    if source.kind == "date" and "now" in str(value):
        site.ctx.uses_now = True
    parsed = source.format.codec.parse(value, now=site.ctx.now)
    if isinstance(parsed, bytes):
        return parsed
    least, end = (0, 2**64) if source.kind == "unsigned_long" else (-(2**63), 2**63)
    return int(parsed) if least <= parsed < end and parsed % 1 == 0 else parse_double(parsed)


def parse_double(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        raise EsplanError(f'For input string: "{value}"', "number_format_exception") from None


def _stated_kind(options: ValueOptions, site: Site, kinds: Collection[ValueKind]) -> ValueKind | None:
    if options.value_type is None:
        return None
    kind = _KIND_OF_VALUE_TYPE.get(options.value_type) or cast(ValueKind, options.value_type)
    if kind not in kinds or kind == "range":
        reason = f"[{options.value_type}] values are not supported for aggregation [{site.naming['kind']}]"
        raise site.refusal(reason, "value_type", code="wrong-type")
    return kind


def _read_field(
    field: FieldType, options: ValueOptions, site: Site, kinds: Collection[ValueKind], zone: str | None
) -> Source:
    kind = _KIND_OF_COLUMN[field.column] if field.kind == "number" else _KIND_OF_FIELD.get(field.kind)
    if not field.aggregatable:
        with site.ctx.inside("field"):
            field.require_column()
    if kind is None or kind not in kinds:
        what = f"Field [{options.field}] of type [{field.type}]"
        reason = f"{what} is not supported for aggregation [{site.naming['kind']}]"
        raise site.refusal(reason, "field", code="wrong-type")
    stated = _stated_kind(options, site, kinds) or kind
    if stated != kind and not {stated, kind} <= {*NUMBERS}:
        if stated == "keyword":
            raise Unsupported(f"reading a [{field.type}] field as strings", at=(*site.ctx.at, "value_type"))
        reason = f"Field type [{field.type}] is incompatible with specified value_type [{options.value_type}]"
        raise site.refusal(reason, "value_type", code="wrong-type")
    if kind == "date" or field.type == "date_range":
        pattern = options.format or field.options.format
        format = Format("date", pattern, zone, field.options.locale)
    elif kind == "range":
        format = Format("ip" if field.type == "ip_range" else "double", options.format)
    else:
        format = Format("binary" if field.kind == "binary" else kind, options.format, zone)
    return Source(kind, format, field.name, nanos=field.nanos)


def _with_script(source: Source, options: ValueOptions, site: Site) -> Source:
    from esplan.planner.scripts.compiled import Purpose, compile_script

    assert options.script is not None
    if source.kind in ("geo_point", "range"):
        raise site.refusal(f"value source of type [{source.kind}] is not supported by scripts", "script")
    with site.ctx.inside("script"):
        script = compile_script(options.script, site.ctx, Purpose.AGGREGATION)
    whole = _KIND_OF_VALUE_TYPE.get(options.value_type or "", options.value_type) == "long"
    if source.field is not None and source.kind in ("long", "unsigned_long") and not whole:
        return replace(source, script=script, kind="double")
    return replace(source, script=script)


def _with_missing(source: Source, written: Any, site: Site) -> Source:
    if source.kind == "range":
        raise EsplanError("Can't apply missing values on a range field")
    if isinstance(written, dict | list) and source.kind != "geo_point":
        raise EsplanError("[missing] must be a string, a number or a boolean", "x_content_parse_exception")
    missing = parse_value(source, written, site)
    if isinstance(missing, float) and source.kind != "double":
        return replace(source, missing=missing, kind="double")
    return replace(source, missing=missing)
