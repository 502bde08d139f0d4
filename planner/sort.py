"""The order of hits: each key resolved against the mapping, with the stand-in for a missing value."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

from esplan.grammar import sort as models
from esplan.planner.compiler import compile_query
from esplan.planner.context import Context
from esplan.planner.tree import Query, Value
from esplan.runtime.errors import EsplanError, Unsupported
from esplan.schema.fields import FieldType, ValueFormat
from esplan.schema.numbers import float32, java_float

if TYPE_CHECKING:
    from esplan.planner.scripts.compiled import CompiledScript

LONG_MAX = (1 << 63) - 1
_EXTREMES: dict[str, tuple[float, float]] = {
    "int": (-(1 << 31), (1 << 31) - 1),
    "long": (-LONG_MAX - 1, LONG_MAX),
    "date": (-LONG_MAX - 1, LONG_MAX),
    "date_nanos": (0, LONG_MAX),
    "unsigned_long": (0, (1 << 64) - 1),
    "float": (-math.inf, math.inf),
    "double": (-math.inf, math.inf),
}
_DATES = ("date", "date_nanos")
_SORTED_AS = dict.fromkeys(("byte", "short", "integer", "token_count"), "int") | {
    "half_float": "float",
    "scaled_float": "double",
    "boolean": "long",
}


@dataclass(frozen=True, slots=True)
class NestedLevel:
    path: str
    filter: Query | None = None
    max_children: int | None = None


@dataclass(frozen=True, slots=True)
class SortKey:
    descending: bool

    @property
    def value_type(self) -> str:
        """`string`, or a key of `_EXTREMES`."""
        return "double"

    @property
    def none_is_greatest(self) -> bool:
        """Where a document without a string goes."""
        return not self.descending

    def parse(self, value: Any) -> Value | None:
        """A value of `search_after`."""
        if self.value_type == "string":
            return None if value is None else str(value).encode()
        if self.value_type in ("float", "double"):
            return float32(float(value)) if self.value_type == "float" else float(value)
        return int(value)

    def render(self, value: Any) -> Any:
        """A value for a hit's `sort`."""
        if isinstance(value, bytes):
            return value.decode(errors="replace")
        if isinstance(value, float) and not math.isfinite(value):
            return java_float(value)
        return float(java_float(value)) if self.value_type == "float" else value


@dataclass(frozen=True, slots=True)
class ByScore(SortKey):
    value_type = "float"


@dataclass(frozen=True, slots=True)
class ByDoc(SortKey):
    across_shards: bool = False
    """For `_shard_doc`, whose upper half is the shard's place in the search."""

    value_type = "long"


@dataclass(frozen=True, slots=True)
class ByValues(SortKey):
    """A key that may have several values in a document. `mode` picks or makes one."""

    mode: str
    nested: tuple[NestedLevel, ...]


@dataclass(frozen=True, slots=True)
class ByField(ByValues):
    field: str
    type: str
    missing: Value | None
    """What a document without a value sorts as. None only for strings, which then go first or last."""
    missing_last: bool
    format: ValueFormat | None = dataclasses.field(default=None, compare=False, repr=False)
    prints_formatted: bool = False

    @property
    def value_type(self) -> str:
        return self.type

    @property
    def none_is_greatest(self) -> bool:
        return self.missing_last != self.descending

    @property
    def missing_is_worst(self) -> bool:
        return self.missing == _extremes(self.type)[not self.descending]

    def parse(self, value: Any) -> Value | None:
        if value is None and self.prints_formatted and self.type != "string":
            return self.missing
        is_number = isinstance(value, int | float) and self.type != "string"
        if self.format is None or value is None or is_number or value in ("Infinity", "-Infinity"):
            return SortKey.parse(self, value)
        return self.format.parse(value)

    def render(self, value: Any) -> Any:
        if self.format and self.prints_formatted and value is not None:
            stands_in = value == self.missing and value in _EXTREMES.get(self.type, ())
            return None if stands_in else self.format.format(value)
        return SortKey.render(self, value)


@dataclass(frozen=True, slots=True)
class ByDistance(ByValues):
    field: str
    points: tuple[tuple[float, float], ...]
    unit_metres: float
    on_plane: bool


@dataclass(frozen=True, slots=True)
class ByScript(ByValues):
    script: CompiledScript
    gives_text: bool

    @property
    def value_type(self) -> str:
        return "string" if self.gives_text else "double"


Sort: TypeAlias = tuple[SortKey, ...]
"""Empty for the default order: by score, with no sort values in the hits."""


def compile_sort(keys: Sequence[models.SortKey], ctx: Context) -> Sort:
    compiled = []
    for place, key in enumerate(keys):
        with ctx.inside("sort", place):
            compiled.append(_compile_key(key, ctx))
    return () if compiled == [ByScore(True)] else tuple(compiled)


def needs_scores(sort: Sort) -> bool:
    return not sort or any(
        isinstance(key, ByScore) or (isinstance(key, ByScript) and key.script.needs_score) for key in sort
    )


def parse_search_after(values: Sequence[Any], sort: Sort) -> tuple[Value | None, ...]:
    at = ("search_after",)
    if not sort:
        help = "add a `sort` that ends in a field whose values are unique"
        raise EsplanError("Sort must contain at least one field.", code="missing-key", at=at, help=help)
    if len(values) != len(sort):
        raise EsplanError(f"search_after has {len(values)} value(s) but sort has {len(sort)}.", at=at)
    parsed = []
    for place, (key, value) in enumerate(zip(sort, values, strict=True)):
        try:
            parsed.append(key.parse(value))
        except (ValueError, TypeError, OverflowError) as error:
            name = key.field if isinstance(key, ByField | ByDistance) else place
            reason = f"Failed to parse search_after value for field [{name}]."
            cause = error if isinstance(error, EsplanError) else None
            raise EsplanError(reason, at=(*at, place), caused_by=cause) from None
    return tuple(parsed)


def _compile_key(key: models.SortKey, ctx: Context) -> SortKey:
    descending = key.order == "desc"
    base = ByValues(descending, key.mode or ("max" if descending else "min"), _nested_levels(key.nested, ctx))
    if isinstance(key, models.GeoDistanceSort):
        return _by_distance(key, base, ctx)
    if isinstance(key, models.ScriptSort):
        return _by_script(key, base, ctx)
    if key.field == "_score":
        return ByScore(descending)
    if key.field in ("_doc", "_shard_doc"):
        return ByDoc(descending, key.field == "_shard_doc")
    return _by_field(key, base, ctx)


def _by_field(key: models.FieldSort, base: ByValues, ctx: Context) -> ByField:
    found = ctx.mapping.field(key.field) or _unmapped(key, ctx)
    type = _sorted_as(found, key, ctx)
    _check_nesting(found, base.nested, ctx)
    printer = _standalone(type, ctx) if type in _DATES and type != found.type else found
    format = printer.value_format(key.format)
    missing_last = key.missing != "_first"
    missing: Value | None = None
    if key.missing not in (None, "_first", "_last"):
        missing = _given_missing(key.missing, type, format)
    elif type != "string":
        missing = _extremes(type)[missing_last != base.descending]
    formatted = type == "string" or (printer.kind == "date" and key.format is not None)
    return ByField(
        base.descending, base.mode, base.nested, found.name, type, missing, missing_last, format, formatted
    )


def _sorted_as(found: FieldType, key: models.FieldSort, ctx: Context) -> str:
    found.require_column()
    if found.kind in ("geo_point", "range", "dense_vector"):
        help = "sort by `_geo_distance`" if found.kind == "geo_point" else None
        raise EsplanError(f"can't sort on {found.type} field [{key.field}]", code="wrong-type", help=help)
    if found.column in ("int64", "uint64", "float64"):
        return key.numeric_type or _SORTED_AS.get(found.type, found.type)
    if key.mode not in (None, "min", "max"):
        raise ctx.fault("we only support AVG, MEDIAN and SUM on number based fields", code="wrong-type")
    if key.numeric_type:
        reason = f"[numeric_type] option cannot be set on a non-numeric field, got {found.type}"
        raise ctx.fault(reason, code="wrong-type")
    return "string"


def _extremes(type: str) -> tuple[float, float]:
    return _EXTREMES.get(type, _EXTREMES["long"])


def _given_missing(value: Any, type: str, format: ValueFormat) -> Value:
    if type == "string":
        return format.parse(value)
    try:
        number = float(value) if type in ("float", "double") or isinstance(value, float) else int(value)
    except ValueError:
        raise EsplanError(f'For input string: "{value}"', "number_format_exception") from None
    least, greatest = _extremes(type)
    number = min(max(number, least), greatest)
    return float32(number) if type == "float" else number if type == "double" else int(number)


def _unmapped(key: models.FieldSort, ctx: Context) -> FieldType:
    if key.unmapped_type is None:
        from esplan.grammar.faults import did_you_mean

        help = did_you_mean(key.field, ctx.mapping.matching("*")) or "set `unmapped_type` if that is meant"
        raise ctx.fault(
            f"No mapping found for [{key.field}] in order to sort on", code="unknown-field", help=help
        )
    return _standalone(key.unmapped_type, ctx)


def _standalone(type: str, ctx: Context) -> FieldType:
    """A field of this type that no document has."""
    name = f"__anonymous_{type}"
    mapping = ctx.mapping.parse({"properties": {name: {"type": "keyword" if type == "string" else type}}})
    return mapping.stored_field(name)


def _nested_levels(nested: models.NestedSort | None, ctx: Context) -> tuple[NestedLevel, ...]:
    if nested is None:
        return ()
    if nested.path not in ctx.mapping.nested_paths:
        raise ctx.fault(
            f"[nested] failed to find nested object under path [{nested.path}]", code="unknown-field"
        )
    if nested.nested and nested.nested.max_children:
        raise ctx.fault("max_children is only supported on top level of nested sort")
    with ctx.nested(nested.path):
        filter = compile_query(nested.filter, ctx) if nested.filter else None
    return (NestedLevel(nested.path, filter, nested.max_children), *_nested_levels(nested.nested, ctx))


def _check_nesting(found: FieldType, nested: tuple[NestedLevel, ...], ctx: Context) -> None:
    if found.nested_path not in (None, ctx.nested_path) and not nested:
        reason = f"it is mandatory to set the [nested] option on the nested sort field: [{found.name}]."
        raise ctx.fault(reason, code="missing-key", help=f'add "nested": {{"path": "{found.nested_path}"}}')


def _by_distance(key: models.GeoDistanceSort, base: ByValues, ctx: Context) -> ByDistance:
    from esplan.schema.distances import unit_metres

    found = ctx.mapping.field(key.field)
    if found is None and not key.ignore_unmapped:
        raise EsplanError(
            f"failed to find mapper for [{key.field}] for geo distance based sort", code="unknown-field"
        )
    if found:
        if found.kind != "geo_point":
            raise found.refusal("sorting by distance")
        found.require_column()
        _check_nesting(found, base.nested, ctx)
    if base.mode == "sum":
        raise EsplanError("sort_mode [sum] isn't supported for sorting by geo distance")
    name, points, unit = found.name if found else key.field, _origins(key), unit_metres(key.unit)
    # Elasticsearch leaves the simplest case to Lucene, which always measures along the sphere.
    simplest = base == ByValues(False, "min", ()) and len(points) == 1 and unit == 1
    on_plane = key.distance_type == "plane" and not simplest
    return ByDistance(base.descending, base.mode, base.nested, name, points, unit, on_plane)


def _origins(key: models.GeoDistanceSort) -> tuple[tuple[float, float], ...]:
    from esplan.schema import geo

    several = isinstance(key.points, list) and not any(isinstance(part, int | float) for part in key.points)
    points = [geo.parse_point(point) for point in (key.points if several else [key.points])]
    if not points:
        raise EsplanError("Geo distance sorting needs at least one point.")
    if key.validation_method == "coerce":
        points = [geo.normalize(*point) for point in points]
    for point in points if key.validation_method == "strict" else ():
        geo.check_point(*point, key.field)
    return tuple(points)


def _by_script(key: models.ScriptSort, base: ByValues, ctx: Context) -> ByScript:
    from esplan.planner.scripts.compiled import Purpose, compile_script

    if key.type == "version":
        raise Unsupported("a script sort of type [version]")
    if key.type == "string" and base.mode not in ("min", "max"):
        raise ctx.fault(f"script sort of type [string] doesn't support mode [{base.mode}]")
    with ctx.inside("_script", "script"):
        script = compile_script(key.script, ctx, Purpose.SORT)
    return ByScript(base.descending, base.mode, base.nested, script, key.type == "string")
