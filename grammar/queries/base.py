"""What all queries share, and the step from `{name: body}` to the model of that name."""

import threading
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, TypeAlias

from pydantic import AfterValidator, Field, PlainValidator, ValidationError, WithJsonSchema

from esplan.grammar.base import Model, Number, keys_of
from esplan.grammar.faults import PARSING, describe, did_you_mean, explain, malformed
from esplan.runtime.errors import EsplanError, JsonPath, Unsupported
from esplan.runtime.json import Json
from esplan.runtime.plugins import import_submodules

MAX_DEPTH = 30  # The default of indices.query.bool.max_nested_depth.
COMMON_FAMILIES = ("compound", "terms", "fulltext")  # Loading no others starts a command sooner.
UNSUPPORTED_QUERIES = frozenset(
    {"geo_grid", "geo_shape", "rule", "semantic", "shape", "text_expansion", "weighted_tokens"}
)

_REMOVED = {
    "filtered": "use a `bool` with `must` and `filter`",
    "and": "use a `bool` with `must`",
    "or": "use a `bool` with `should`",
    "not": "use a `bool` with `must_not`",
    "missing": "put an `exists` query in `must_not`",
    "common": "use `match`",
}
_FOR_NULL = "to find documents without a value, put an `exists` query in `must_not`"

_models: dict[str, type["QueryModel"]] = {}


def _not_negative(boost: float) -> float:
    if boost < 0:
        raise EsplanError("negative [boost] are not allowed.", help="a boost between 0 and 1 lowers a score")
    return boost


Boost: TypeAlias = Annotated[Number, AfterValidator(_not_negative)]


class QueryModel(Model):
    """A query. A subclass that sets `kind` is parsed wherever that name stands."""

    __slots__ = ("written",)
    if TYPE_CHECKING:
        written: ClassVar[Json]
        """The very `{name: body}` that was parsed. Finding it in the request gives the query's place."""

    kind: ClassVar[str]
    unknown_key = (PARSING, "[{owner}] query does not support [{key}]")

    boost: Boost = 1.0
    name: Annotated[str | None, Field(alias="_name")] = None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "kind" in vars(cls):
            _models[cls.kind] = cls

    @classmethod
    def unwrap(cls, body: Json) -> Json:
        """The body with a key for each attribute, where the DSL writes it otherwise."""
        return body

    @classmethod
    def steps_to_options(cls, body: Json) -> JsonPath:
        """The way from `{name: body}` to the object that holds the options."""
        return (cls.kind,)


class FieldQuery(QueryModel):
    """Written as `{field: {options}}`, or as `{field: value}` if it has a `short_form`."""

    short_form: ClassVar[str | None] = None

    field: str

    @classmethod
    def unwrap(cls, body: Json) -> Json:
        if len(body) != 1:
            raise cls._not_one_field(body)
        ((field, options),) = body.items()
        if not field:
            raise EsplanError("field name is null or empty")
        if isinstance(options, dict):
            if "field" in options:
                raise malformed(
                    f"[{cls.kind}] query does not support [field]", field, "field", code="unknown-key"
                )
            return {"field": field, **cls.respell(options)}
        if cls.short_form is None:
            raise malformed(f"[{cls.kind}] query does not support [{field}]", field, help="give it an object")
        if options is None:
            raise malformed(f"[{cls.kind}] requires a value for [{field}], found null", field, help=_FOR_NULL)
        if isinstance(options, list):
            help = "use `terms` to look for several values" if cls.kind == "term" else None
            raise malformed(f"[{cls.kind}] query does not support array of values", field, help=help)
        return {"field": field, cls.short_form: options}

    @classmethod
    def steps_to_options(cls, body: Json) -> JsonPath:
        return (cls.kind, *body)

    @classmethod
    def respell(cls, options: Json) -> Json:
        """The options, where the DSL has several ways to write one."""
        return options

    @staticmethod
    def renamed(options: Json, old: str, new: str) -> Json:
        if old in options:
            return {new if key == old else key: value for key, value in options.items()}
        return options

    @classmethod
    def _not_one_field(cls, body: Json) -> EsplanError:
        if not body:
            return malformed(f"[{cls.kind}] query requires a field", code="missing-key")
        first, second, *_ = body
        if second in ("boost", "_name") or (second != "field" and second in cls.model_fields):
            help = f"move `{second}` inside the object of `{first}`"
        else:
            help = f"write one `{cls.kind}` for each field, inside a `bool`"
        reason = f"[{cls.kind}] query doesn't support multiple fields, found [{first}] and [{second}]"
        return malformed(reason, second, code="several-fields", help=help)


class FieldAmongOptions(QueryModel):
    """Written with the field as one key beside the options. What it holds goes to the attribute `holder`."""

    holder: ClassVar[str]

    field: str

    @classmethod
    def unwrap(cls, body: Json) -> Json:
        return take_field(cls, cls.kind, body, cls.holder)


def take_field(model: type[Model], name: str, body: Json, holder: str) -> Json:
    """`body` with its one key that is no option of `model` split into `field` and `holder`."""
    options = keys_of(model) - {"field", holder}
    fields = [key for key in body if key not in options]
    if not fields:
        raise malformed(f"[{name}] requires a field name", code="missing-key")
    if len(fields) > 1:
        reason = f"[{name}] does not support multiple fields, found [{fields[0]}] and [{fields[1]}]"
        raise malformed(reason, fields[1], code="several-fields", help=did_you_mean(fields[1], options))
    unwrapped = dict(body)
    value = unwrapped.pop(fields[0])
    return {"field": fields[0], holder: value, **unwrapped}


class _Nesting(threading.local):
    depth = 0


_nesting = _Nesting()
_remember_written = vars(QueryModel)["written"].__set__


def parse_query(json: Any) -> QueryModel:
    """The model of `{name: body}`. The places of its faults start at that object."""
    if not isinstance(json, dict) or len(json) != 1:
        return _not_one_query(json)
    ((kind, body),) = json.items()
    model = _models.get(kind) or _find_model(kind)
    if not isinstance(body, dict):
        raise malformed(f"[{kind}] query malformed, no start_object after query name", kind)
    try:
        options = model.unwrap(body)
    except EsplanError as error:
        error.at = (kind, *error.at)
        raise
    depth = _nesting.depth
    if depth >= MAX_DEPTH:
        raise _too_deep()
    _nesting.depth = depth + 1
    try:
        query: QueryModel = model.__pydantic_validator__.validate_python(options)
    except ValidationError as error:
        at = model.steps_to_options(body)
        held = {model.holder: options["field"]} if issubclass(model, FieldAmongOptions) else {}
        raise explain(error, model, body[at[1]] if len(at) > 1 else body, at, kind, held) from None
    finally:
        _nesting.depth = depth
    _remember_written(query, json)
    return query


def query_models() -> dict[str, type[QueryModel]]:
    import_submodules("esplan.grammar.queries")
    return _models


def _find_model(kind: str) -> type[QueryModel]:
    for family in COMMON_FAMILIES:
        import_module(f"esplan.grammar.queries.{family}")
    if kind in _models or kind in query_models():
        return _models[kind]
    if kind in UNSUPPORTED_QUERIES:
        raise Unsupported(f"the [{kind}] query", at=(kind,))
    help = f"it was removed: {_REMOVED[kind]}" if kind in _REMOVED else did_you_mean(kind, _models)
    raise malformed(f"unknown query [{kind}]", kind, code="unknown-query", help=help)


def _not_one_query(json: Any) -> QueryModel:
    if isinstance(json, QueryModel):
        return json
    if not isinstance(json, dict):
        raise malformed(f"query malformed, must start with start_object, found {describe(json)}")
    if not json:
        raise EsplanError(
            "query malformed, empty clause found", code="malformed", help='use {"match_all": {}}'
        )
    first, second, *_ = json
    reason = f"[{first}] malformed query, expected [END_OBJECT] but found [FIELD_NAME]"
    if second in query_models():
        help = f"an object holds one query: put `{first}` and `{second}` inside a `bool`"
    else:
        help = f"an object holds one query: `{second}` belongs inside `{first}`, or outside the query"
    raise malformed(reason, second, code="several-queries", help=help)


def _too_deep() -> EsplanError:
    return EsplanError(
        "The nested depth of the query exceeds the maximum nested depth for queries set in "
        "[indices.query.bool.max_nested_depth]",
        code="too-deep",
        help=f"queries may be nested {MAX_DEPTH} deep",
    )


QUERY_SCHEMA_MARK = {"type": "object", "title": "Query"}
AnyQuery: TypeAlias = Annotated[QueryModel, PlainValidator(parse_query), WithJsonSchema(QUERY_SCHEMA_MARK)]
