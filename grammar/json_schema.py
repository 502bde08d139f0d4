"""A JSON Schema of the search body, for editors. It describes the JSON as it is written."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, models_json_schema
from pydantic_core import core_schema

from esplan.grammar.aggregations.base import (
    AGGREGATIONS_SCHEMA_MARK,
    UNSUPPORTED_AGGREGATIONS,
    AggregationModel,
    aggregation_models,
)
from esplan.grammar.base import Model
from esplan.grammar.queries.base import (
    QUERY_SCHEMA_MARK,
    UNSUPPORTED_QUERIES,
    FieldAmongOptions,
    FieldQuery,
    QueryModel,
    query_models,
)
from esplan.grammar.request import SearchRequest
from esplan.runtime.json import Json

_SCALAR = {"type": ["string", "number", "boolean"]}
_MARKS = {"Query": QUERY_SCHEMA_MARK, "Aggregations": AGGREGATIONS_SCHEMA_MARK}


class _AsWritten(GenerateJsonSchema):
    """Allows what the models coerce, so that an editor never marks a valid request."""

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        return super().str_schema(schema) | _SCALAR

    def int_schema(self, schema: core_schema.IntSchema) -> JsonSchemaValue:
        return super().int_schema(schema) | {"type": ["number", "string"]}

    def float_schema(self, schema: core_schema.FloatSchema) -> JsonSchemaValue:
        return super().float_schema(schema) | {"type": ["number", "string"]}

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> JsonSchemaValue:
        inner = super().function_before_schema(schema)
        if inner.get("type") == "array":
            return {"anyOf": [inner, inner.get("items", {})]}
        if "enum" in inner:
            return inner | {"enum": [*inner["enum"], *(str(choice).upper() for choice in inner["enum"])]}
        return inner

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        described, model = super().model_schema(schema), schema["cls"]
        properties = described.get("properties", {})
        properties.update({key: {} for key in sorted(getattr(model, "unsupported_keys", ()))})
        for name, field in model.model_fields.items():
            for alias in getattr(field.validation_alias, "choices", ()):
                properties.setdefault(alias, properties.get(name, {}))
        if issubclass(model, QueryModel):
            return _written_query(model, described)
        validators = model.__pydantic_decorators__.model_validators.values()
        reshaped = any(validator.info.mode != "after" for validator in validators) or _unwraps(model)
        return {"anyOf": [described, {}]} if reshaped else described

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def request_schema() -> Json:
    queries, aggregations = query_models(), aggregation_models()
    models: list[type[Model]] = [SearchRequest, *queries.values(), *aggregations.values()]
    references, schema = models_json_schema([(m, "validation") for m in models], schema_generator=_AsWritten)
    schema["$defs"]["Query"] = {
        **_object(
            {kind: references[model, "validation"] for kind, model in queries.items()}, UNSUPPORTED_QUERIES
        ),
        "minProperties": 1,
        "maxProperties": 1,
    }
    kinds = {kind: references[model, "validation"] for kind, model in aggregations.items()}
    subs = dict.fromkeys(("aggs", "aggregations"), AGGREGATIONS_SCHEMA_MARK)
    definition = _object(kinds | subs | {"meta": {"type": "object"}}, UNSUPPORTED_AGGREGATIONS)
    schema["$defs"]["Aggregations"] = {"type": "object", "additionalProperties": definition}
    root = {"$schema": _AsWritten.schema_dialect, **references[SearchRequest, "validation"], **schema}
    linked: Json = _with_links(root)
    return linked


def _unwraps(model: type) -> bool:
    return issubclass(model, AggregationModel) and "unwrap" in vars(model)


def _written_query(model: type[QueryModel], described: Json) -> Json:
    """With the field as a key, where the model has it as an attribute."""
    if not issubclass(model, FieldQuery | FieldAmongOptions):
        return described
    properties = described["properties"]
    del properties["field"]
    if issubclass(model, FieldAmongOptions):
        held = properties.pop(model.holder)
        return {
            "type": "object",
            "properties": properties,
            "additionalProperties": {"anyOf": [held, {"type": "object"}]},
        }
    options = _object(properties, frozenset({"term", "wildcard"} if "value" in properties else ()))
    written = {"anyOf": [options, _SCALAR]} if model.short_form else options
    return {"type": "object", "additionalProperties": written, "minProperties": 1, "maxProperties": 1}


def _object(properties: Json, undescribed: frozenset[str]) -> Json:
    others: Json = {key: {} for key in sorted(undescribed)}
    return {"type": "object", "properties": properties | others, "additionalProperties": False}


def _with_links(json: Any) -> Any:
    """Queries and aggregations are parsed by name, so the models only leave a mark where they stand."""
    if isinstance(json, list):
        return [_with_links(item) for item in json]
    if not isinstance(json, dict):
        return json
    for name, mark in _MARKS.items():
        if all(json.get(key) == value for key, value in mark.items()):
            return {"$ref": f"#/$defs/{name}"}
    return {key: _with_links(value) for key, value in json.items()}
