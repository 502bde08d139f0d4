"""The compiled form as JSON. Its schema and its reader both follow from the nodes' annotations.

A node is an object whose `node` names its class. A class has a JSON form if each of its attributes has
one, so a new kind of node needs no code here.
"""

from __future__ import annotations

import base64
import dataclasses
import inspect
import math
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import CoreSchema, SchemaValidator, ValidationError
from pydantic_core import core_schema as core

from esplan.planner.aggregations.terms import SignificantTerms
from esplan.planner.aggregations.tree import Node
from esplan.planner.form import CompiledForm, Refusal
from esplan.planner.scripts.compiled import CompiledScript
from esplan.planner.sort import SortKey
from esplan.planner.tree import Query
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.runtime.plugins import import_submodules
from esplan.schema.numbers import java_double

VERSION = 1
_BASES_IN_USE = (SignificantTerms,)  # Any other class that has subclasses only stands for them.
_IMPORTED_LATE = {"CompiledScript": CompiledScript}  # The nodes' modules import it for type checking only.
_NOT_FINITE = ["Infinity", "-Infinity", "NaN"]


def dump(form: CompiledForm) -> Json:
    return {"version": VERSION, "search": _dumped(form, form)}


def load(json: Any) -> CompiledForm:
    version = json.get("version") if isinstance(json, dict) else None
    if version != VERSION:
        raise EsplanError(f"the compiled form has version [{version}], and this esplan reads [{VERSION}]")
    try:
        form: CompiledForm = _validator().validate_python(json)["search"]
    except ValidationError as error:
        first = error.errors()[0]
        at = tuple(step for step in first["loc"] if step not in _catalog().definitions)
        raise EsplanError(f"this is not a compiled form: {first['msg']}", at=at) from None
    if len(form.sort_formats) != len(form.sort):
        raise EsplanError("there must be a format, or null, for each sort key", at=("search", "sort_formats"))
    return form.with_formats()


def json_schema() -> Json:
    schema = GenerateJsonSchema().generate(_catalog().root)
    return {"$schema": GenerateJsonSchema.schema_dialect, "title": "esplan compiled form", **schema}


def _dumped(value: Any, holder: object) -> Any:
    """`holder` is the innermost node, which takes the blame for a value that has no form."""
    if isinstance(value, float) and not math.isfinite(value):
        return {"number": java_double(value)}
    if value is None or isinstance(value, str | int | float | dict):
        return value
    if isinstance(value, bytes):
        return _dumped_bytes(value)
    if type(value) is tuple:
        return [_dumped(item, holder) for item in value]
    holder = value if isinstance(value, Query | SortKey | Node) else holder
    cls: type = type(value)
    name = _catalog().names.get(cls)
    if name is None:
        raise Refusal(
            holder,
            "it has no JSON form" if holder is value else f"its {type(value).__name__} has no JSON form",
        )
    return {"node": name} | {key: _dumped(getattr(value, key), holder) for key in _attributes(cls)}


def _dumped_bytes(value: bytes) -> Json:
    try:
        return {"text": value.decode()}
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(value).decode()}


class _NoForm(Exception):
    pass


class _Catalog:
    """The schema of every class that the form can reach."""

    def __init__(self) -> None:
        import_submodules("esplan.planner.queries")
        import_submodules("esplan.planner.aggregations")
        self.names: dict[type, str] = {}
        self.definitions: dict[str, CoreSchema] = {}
        self._scalars = self._scalar_schemas()
        whole = _object(version=core.literal_schema([VERSION]), search=self._schema(CompiledForm))
        self.root = core.definitions_schema(whole, list(self.definitions.values()))

    def _scalar_schemas(self) -> dict[Any, CoreSchema]:
        text, after = core.str_schema(strict=True), core.no_info_after_validator_function
        spelled = after(lambda held: float(held["number"]), _object(number=core.literal_schema(_NOT_FINITE)))
        utf8 = after(lambda held: held["text"].encode(), _object(text=text))
        binary = after(lambda held: base64.b64decode(held["base64"], validate=True), _object(base64=text))
        return {
            Any: core.any_schema(),
            NoneType: core.none_schema(),
            str: text,
            bool: core.bool_schema(strict=True),
            int: core.int_schema(strict=True),
            float: self._define("Number", core.union_schema([core.float_schema(strict=True), spelled])),
            bytes: self._define("Bytes", core.union_schema([utf8, binary])),
        }

    def _define(self, name: str, schema: Any) -> CoreSchema:
        self.definitions[name] = schema | {"ref": name}
        return core.definition_reference_schema(name)

    def _schema(self, annotation: Any) -> CoreSchema:
        origin, arguments = get_origin(annotation), get_args(annotation)
        if origin in (Union, UnionType):
            choices: list[Any] = list(_formed(self._schema, arguments))
            return core.union_schema(choices, mode="left_to_right")
        if origin is Literal:
            return core.literal_schema(list(arguments))
        if origin is tuple:
            items = [self._schema(each) for each in arguments if each is not ...]
            return core.tuple_schema(items, variadic_item_index=0 if ... in arguments else None)
        if annotation == Json:
            return core.dict_schema(core.str_schema())
        if annotation in self._scalars:
            return self._scalars[annotation]
        is_base = dataclasses.is_dataclass(annotation) and _subclasses(annotation)
        return self._family(annotation) if is_base else self._class(annotation)

    def _family(self, base: type) -> CoreSchema:
        name = f"Any{base.__name__}"
        if name not in self.definitions:
            self.definitions[name] = core.any_schema()  # Its members refer to it.
            members: list[Any] = list(_formed(self._class, sorted(_members(base), key=_name)))
            self._define(
                name, core.tagged_union_schema({each["schema_ref"]: each for each in members}, "node")
            )
        return core.definition_reference_schema(name)

    def _class(self, cls: Any) -> CoreSchema:
        if cls not in self.names:
            attributes, name = _attributes(cls), _name(cls)
            self.names[cls] = name
            try:
                fields = {key: self._schema(_annotation(cls, key)) for key in attributes}
            except _NoForm:
                del self.names[cls]
                raise
            held = _object(node=core.literal_schema([name]), **fields)
            build = core.no_info_after_validator_function(
                lambda values: cls(**{key: values[key] for key in attributes}), held
            )
            self._define(name, build)
        return core.definition_reference_schema(self.names[cls])


_catalog = cache(_Catalog)


@cache
def _validator() -> SchemaValidator:
    return SchemaValidator(_catalog().root)


def _object(**fields: CoreSchema) -> CoreSchema:
    entries = {name: core.typed_dict_field(schema) for name, schema in fields.items()}
    return core.typed_dict_schema(entries, extra_behavior="forbid")


def _name(cls: type) -> str:
    """A query and an aggregation may share a class name, as `Nested` does."""
    return f"{cls.__name__}Aggregation" if issubclass(cls, Node) else cls.__name__


def _formed(schema_of: Callable[[Any], CoreSchema], annotations: Iterable[Any]) -> Iterator[CoreSchema]:
    for annotation in annotations:
        with suppress(_NoForm):
            yield schema_of(annotation)


def _members(base: type) -> set[type]:
    below = {member for cls in _subclasses(base) for member in _members(cls)}
    return below if below and base not in _BASES_IN_USE else {base, *below}


def _subclasses(base: Any) -> list[type]:
    """`slots=True` leaves a discarded twin of each class behind, and lowering has nodes of its own."""
    return [
        cls
        for cls in base.__subclasses__()
        if cls in vars(sys.modules[cls.__module__]).values()
        and cls.__module__.startswith("esplan.planner.")
        and cls.__module__ != "esplan.planner.lower"
    ]


@cache
def _attributes(cls: Any) -> tuple[str, ...]:
    """Those that make up its value. One that is not compared needs a default, or there is no form."""
    if hasattr(cls, "_fields"):
        return tuple(cls._fields)
    if not dataclasses.is_dataclass(cls):
        raise _NoForm
    fields = dataclasses.fields(cls)
    if any(not field.compare and field.default is dataclasses.MISSING for field in fields):
        raise _NoForm
    return tuple(field.name for field in fields if field.compare)


def _annotation(cls: type, key: str) -> Any:
    owner = next(each for each in cls.__mro__ if key in inspect.get_annotations(each))
    alone = type("Alone", (), {"__annotations__": {key: inspect.get_annotations(owner)[key]}})
    try:
        return get_type_hints(alone, vars(sys.modules[owner.__module__]), _IMPORTED_LATE)[key]
    except NameError:
        raise _NoForm from None
