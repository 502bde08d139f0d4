"""What all aggregations share, and the step from `{name: {kind: body}}` to the model of that kind."""

import re
from importlib import import_module
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self, TypeAlias

from pydantic import PlainValidator, WithJsonSchema, model_validator

from esplan.grammar.base import AnyCase, Model, Scalar
from esplan.grammar.faults import Faults, did_you_mean, each_fault, malformed, parse, token_of
from esplan.grammar.scripts import Script
from esplan.runtime.errors import EsplanError, JsonPath, Unsupported
from esplan.runtime.json import Json
from esplan.runtime.plugins import import_submodules

MAX_DEPTH = 50  # A level takes three of the 255 that a response's JSON may have.
UNSUPPORTED_AGGREGATIONS = frozenset(
    {
        "bucket_correlation",
        "bucket_count_ks_test",
        "cartesian_bounds",
        "cartesian_centroid",
        "categorize_text",
        "change_point",
        "counted_terms",
        "cumulative_cardinality",
        "frequent_item_sets",
        "geo_line",
        "geohex_grid",
        "inference",
        "moving_percentiles",
        "rate",
        "t_test",
        "time_series",
    }
)
_COMMON_FAMILIES = ("terms", "metrics", "histograms", "filters")  # Loading all would delay the start.
_FORBIDDEN_IN_NAMES = re.compile(r"[\[\]>]")

_models: dict[str, type["AggregationModel"]] = {}

Direction: TypeAlias = Annotated[Literal["asc", "desc"], AnyCase]
ValueType: TypeAlias = Literal[
    "string", "long", "double", "number", "numeric", "date", "ip", "boolean", "geo_point", "range",
    "byte", "short", "integer", "float",
]  # fmt: skip


class AggregationModel(Model):
    """The body of an aggregation. A subclass that sets `kind` is parsed wherever that name stands."""

    kind: ClassVar[str]
    has_buckets: ClassVar[bool] = False
    fault_type: ClassVar[str] = "x_content_parse_exception"
    """What Elasticsearch calls a key that it does not know here, or a value of the wrong type."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "kind" in vars(cls):
            _models[cls.kind] = cls

    @classmethod
    def unwrap(cls, body: Json) -> Json:
        """The body with a key for each attribute, where the DSL writes it otherwise."""
        return body


class ValueOptions(Model):
    """Where values come from: a field, a script, or a script over each value of a field."""

    field: str | None = None
    script: Script | None = None
    missing: Scalar | Json | list[float] | None = None
    value_type: ValueType | None = None
    format: str | None = None

    @model_validator(mode="after")
    def _check_origin(self) -> Self:
        if self.field is None and self.script is None:
            reason = "Required one of fields [field, script], but none were specified. "
            raise EsplanError(reason, code="missing-key")
        return self


class BucketModel(AggregationModel):
    has_buckets: ClassVar[bool] = True


class ValueBuckets(BucketModel, ValueOptions):
    pass


class SingleBucketModel(BucketModel):
    pass


class Definition(NamedTuple):
    """A named aggregation. `subs_key` is how the request spelled the key of `subs`."""

    name: str
    body: AggregationModel
    meta: Json | None = None
    subs: tuple["Definition", ...] = ()
    subs_key: str = "aggs"


def parse_aggregations(json: Any, at: JsonPath = (), depth: int = 1) -> tuple[Definition, ...]:
    """The definitions in `{name: {kind: body}}`. The places of its faults start with `at`."""
    if not isinstance(json, dict):
        raise malformed(f"Expected [START_OBJECT] for aggregations, but got a [{token_of(json)}]", *at)
    if depth > MAX_DEPTH:
        reason = f"The nested depth of the aggregation exceeds the maximum nested depth of [{MAX_DEPTH}]"
        raise EsplanError(reason, code="too-deep", at=at)
    definitions, faults = [], []
    for name, entry in json.items():
        try:
            definitions.append(_parse_definition(name, entry, (*at, name), depth))
        except EsplanError as error:
            faults += each_fault(error)
    if faults:
        raise Faults(faults)
    return tuple(definitions)


def aggregation_models() -> dict[str, type[AggregationModel]]:
    import_submodules("esplan.grammar.aggregations")
    return _models


def _parse_definition(name: str, entry: Any, at: JsonPath, depth: int) -> Definition:
    kind, subs_key = _check_entry(name, entry, at)
    model = _models.get(kind) or _find_model(kind, (*at, kind))
    body = _parse_body(model, entry[kind], (*at, kind))
    if subs_key is None:
        return Definition(name, body, entry.get("meta"))
    subs = parse_aggregations(entry[subs_key], (*at, subs_key), depth + 1)
    if subs and not model.has_buckets:
        raise EsplanError(
            f"Aggregator [{name}] of type [{kind}] cannot accept sub-aggregations",
            "aggregation_initialization_exception",
            code="metric-with-subs",
            at=(*at, subs_key),
            help="only bucket aggregations hold others; put the two side by side",
        )
    return Definition(name, body, entry.get("meta"), subs, subs_key)


def _parse_body(model: type[AggregationModel], json: Json, at: JsonPath) -> AggregationModel:
    try:
        return parse(model, model.unwrap(json), *at)
    except Faults as error:
        for fault in error.faults:
            if fault.code in ("unknown-key", "wrong-type"):
                fault.type = model.fault_type
        raise


def _check_entry(name: str, entry: Any, at: JsonPath) -> tuple[str, str | None]:
    """The keys under which an entry holds its body and its sub-aggregations."""
    if not name or _FORBIDDEN_IN_NAMES.search(name):
        rule = "Aggregation names can contain any character except '[', ']', and '>'"
        raise malformed(f"Invalid aggregation name [{name}]. {rule}", *at)
    if not isinstance(entry, dict):
        reason = f"Aggregation definition for [{name}] starts with a [{token_of(entry)}]"
        raise malformed(f"{reason}, expected a [START_OBJECT].", *at)
    kind = subs_key = None
    for key, value in entry.items():
        if not isinstance(value, dict):
            reason = f"Expected [START_OBJECT] under [{key}], but got a [{token_of(value)}] in [{name}]"
            raise malformed(reason, *at, key)
        if key in ("aggs", "aggregations"):
            if subs_key:
                raise malformed(f"Found two sub aggregation definitions under [{name}]", *at, key)
            subs_key = key
        elif key != "meta":
            if kind:
                reason = f"Found two aggregation type definitions in [{name}]: [{kind}] and [{key}]"
                raise malformed(reason, *at, key, help="sub-aggregations go under `aggs`")
            kind = key
    if kind is None:
        raise malformed(f"Missing definition for aggregation [{name}]", *at, code="missing-key")
    return kind, subs_key


def _find_model(kind: str, at: JsonPath) -> type[AggregationModel]:
    for family in _COMMON_FAMILIES:
        import_module(f"esplan.grammar.aggregations.{family}")
        if kind in _models:
            return _models[kind]
    if kind in aggregation_models():
        return _models[kind]
    if kind in UNSUPPORTED_AGGREGATIONS:
        raise Unsupported(f"the [{kind}] aggregation", at=at)
    help = did_you_mean(kind, _models)
    raise malformed(f"Unknown aggregation type [{kind}]", *at, code="unknown-aggregation", help=help)


AGGREGATIONS_SCHEMA_MARK = {"type": "object", "title": "Aggregations"}
Aggregations: TypeAlias = Annotated[
    tuple[Definition, ...],
    PlainValidator(lambda json: parse_aggregations(json)),
    WithJsonSchema(AGGREGATIONS_SCHEMA_MARK),
]
