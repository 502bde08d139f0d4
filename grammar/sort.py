"""The keys that hits are sorted by. Every written form becomes one of three models."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias

from pydantic import AfterValidator, PlainValidator

from esplan.grammar.base import AnyCase, Flag, Model, OneOrMany, Positive, Scalar
from esplan.grammar.faults import describe, malformed, parse
from esplan.grammar.queries import AnyQuery
from esplan.grammar.queries.base import take_field
from esplan.grammar.queries.geo import DistanceType, ValidationMethod
from esplan.grammar.scripts import Script
from esplan.runtime.errors import EsplanError

Order = Annotated[Literal["asc", "desc"], AnyCase]
SortMode = Annotated[Literal["min", "max", "sum", "avg", "median"], AnyCase]


class NestedSort(Model):
    path: str
    filter: AnyQuery | None = None
    max_children: Positive | None = None
    nested: "NestedSort | None" = None


class SortOptions(Model):
    order: Order = "asc"
    mode: SortMode | None = None
    nested: NestedSort | None = None


class FieldSort(SortOptions):
    """`field` may be `_score`, `_doc` or `_shard_doc`. For `_score`, `order` defaults to descending."""

    field: str
    missing: Scalar | None = None
    unmapped_type: str | None = None
    numeric_type: Annotated[Literal["long", "double", "date", "date_nanos"], AnyCase] | None = None
    format: str | None = None


class GeoDistanceSort(SortOptions):
    field: str
    points: Any
    """One point or a list of them, as written."""
    unit: str = "m"
    distance_type: DistanceType = "arc"
    validation_method: ValidationMethod = "strict"
    ignore_unmapped: Flag = False


class ScriptSort(SortOptions):
    script: Script
    type: Annotated[Literal["number", "string", "version"], AnyCase]


SortKey: TypeAlias = FieldSort | GeoDistanceSort | ScriptSort


def _parse_key(name: str, options: Any) -> SortKey:
    if isinstance(options, str):
        options = {"order": options}
    if not isinstance(options, dict):
        raise malformed(f"[{name}] must be sorted by an order or an object, found {describe(options)}", name)
    if name == "_script":
        return parse(ScriptSort, options, name)
    if name in ("_geo_distance", "_geoDistance"):
        return parse(GeoDistanceSort, take_field(GeoDistanceSort, name, options, "points"), name)
    strangers = sorted(options.keys() - {"order"} if name == "_score" else options.keys() & {"field"})
    if strangers:
        raise malformed(f"[{name}] unknown field [{strangers[0]}]", name, strangers[0], code="unknown-key")
    return parse(FieldSort, {"field": name, "order": "desc" if name == "_score" else "asc", **options}, name)


def _parse_entry(entry: Any) -> list[SortKey]:
    if isinstance(entry, str):
        return [_parse_key(entry, {})]
    if isinstance(entry, dict):
        return [_parse_key(name, options) for name, options in entry.items()]
    raise EsplanError(
        "malformed sort format, within the sort array, an object, or an actual string are allowed"
    )


def _flatten(entries: tuple[list[SortKey], ...]) -> tuple[SortKey, ...]:
    return tuple(key for entry in entries for key in entry)


_Entry: TypeAlias = Annotated[
    list[SortKey], PlainValidator(_parse_entry, json_schema_input_type=str | dict[str, Any])
]
if TYPE_CHECKING:
    Sort: TypeAlias = tuple[SortKey, ...]
else:
    Sort = Annotated[OneOrMany[_Entry], AfterValidator(_flatten)]
