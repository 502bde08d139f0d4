"""Values on their way between the coordinator and an actor.

Ray carries them with its own serializer. What is large or alive, such as a mapping or a compiled
script, travels as its definition, which the other side builds once and keeps.
"""

import io
import zlib
from collections.abc import Callable
from dataclasses import fields
from functools import lru_cache, singledispatch
from typing import Any, NoReturn
from weakref import WeakKeyDictionary

import numpy as np
import orjson
from ray import cloudpickle

from esplan.engine.node import Engine
from esplan.executor.aggregations.axes import subset
from esplan.executor.aggregations.buckets import Buckets
from esplan.grammar.faults import parse
from esplan.grammar.scripts import Script
from esplan.planner.fetch import LookupFetch
from esplan.planner.scripts.compiled import CompiledScript, Purpose, load_script
from esplan.runtime.arrays import I64, U8
from esplan.runtime.errors import EsplanError, Unsupported
from esplan.runtime.json import Json
from esplan.schema.analysis.analyzer import Analyzer
from esplan.schema.dates.formats import DateFormat, date_format
from esplan.schema.fields import FieldType
from esplan.schema.layout import Layout
from esplan.schema.mapping import Mapping
from esplan.schema.settings import IndexSettings
from esplan.storage.terms import Terms

decode: Callable[[bytes], Any] = cloudpickle.loads
_definitions: WeakKeyDictionary[Layout, bytes] = WeakKeyDictionary()


def encode(value: Any, mapping: Mapping | None = None) -> bytes:
    """The fields and analyzers of `mapping` travel as their names."""
    encoder = _Encoder(out := io.BytesIO())
    encoder.mapping = mapping
    encoder.dump(value)
    return out.getvalue()


class _Encoder(cloudpickle.CloudPickler):  # type: ignore[misc]
    mapping: Mapping | None

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type) and value.__module__.startswith("esplan."):
            return NotImplemented  # It goes by name, which Ray would take long to find out.
        return _recipe(value, self.mapping) or super().reducer_override(value)


@singledispatch
def _recipe(value: object, mapping: Mapping | None) -> tuple[Any, ...] | None:
    """A function that rebuilds the value, and its arguments. None sends the value as it is."""
    return None


@_recipe.register
def _(value: Mapping, mapping: Mapping | None) -> tuple[Any, ...]:
    if value.layout not in _definitions:
        _definitions[value.layout] = zlib.compress(orjson.dumps([value.to_json(), value.settings.flat]), 1)
    runtime = {name: field.runtime for name, field in value.runtime_fields.items() if field.runtime}
    return _mapping, (_definitions[value.layout], runtime)


def _mapping(definition: bytes, runtime: Json) -> Mapping:
    """`runtime` has the request's runtime fields among those of the index."""
    mapping = _restored(definition)
    own = mapping.definition.get("runtime", {})
    return mapping.with_runtime({name: field for name, field in runtime.items() if own.get(name) != field})


@lru_cache(maxsize=8)
def _restored(definition: bytes) -> Mapping:
    mappings, settings = orjson.loads(zlib.decompress(definition))
    return Mapping.restore(mappings, IndexSettings.parse(settings))


@_recipe.register
def _(value: FieldType, mapping: Mapping | None) -> tuple[Any, ...] | None:
    if mapping and mapping.fields.get(value.name) is value:
        return Mapping.stored_field, (mapping, value.name)
    known = mapping and mapping.field(value.name)  # The members of a field are made afresh each time.
    if known and type(known) is type(value) and known.options == value.options:
        return Mapping.field, (mapping, value.name)
    return None


@_recipe.register
def _(value: Analyzer, mapping: Mapping | None) -> tuple[Any, ...]:
    if mapping and mapping.analysis.has_analyzer(value.name) and _analyzer(mapping, value.name) is value:
        return _analyzer, (mapping, value.name)
    for field in mapping.fields.values() if mapping else ():
        for role in ("search_analyzer", "index_analyzer"):
            if getattr(field, role) is value:
                return getattr, (field, role)
    return Analyzer, tuple(getattr(value, part.name) for part in fields(value))  # Without what it remembers.


def _analyzer(mapping: Mapping, name: str) -> Analyzer:
    return mapping.analysis.analyzer(name)


@_recipe.register
def _(value: CompiledScript, mapping: Mapping | None) -> tuple[Any, ...]:
    return _script, (value.source, value.params_json, value.purpose)


def _script(source: str, params: bytes, purpose: Purpose) -> CompiledScript:
    return load_script(parse(Script, {"source": source, "params": orjson.loads(params)}), purpose)


@_recipe.register
def _(value: DateFormat, mapping: Mapping | None) -> tuple[Any, ...]:
    return date_format, (value.pattern, value.locale)


@_recipe.register
def _(value: Terms, mapping: Mapping | None) -> tuple[Any, ...]:
    return _terms, (value.blob, value.starts)


def _terms(blob: U8, starts: I64) -> Terms:
    return Terms.from_arrays(blob, starts)


@_recipe.register
def _(value: Buckets, mapping: Mapping | None) -> tuple[Any, ...]:
    """Its keys are those of the whole shard, of which only the ones in use travel."""
    keys, codes = [], []
    for known, own in zip(value.keys, value.codes, strict=True):
        used, places = np.unique(own, return_inverse=True)
        keys.append(subset(known, used[used < len(known)]))
        codes.append(places)
    return Buckets, tuple(value._replace(keys=keys, codes=codes))


@_recipe.register
def _(value: LookupFetch, mapping: Mapping | None) -> NoReturn:
    raise Unsupported("On Ray, a runtime field of the type [lookup]")


@_recipe.register
def _(value: orjson.Fragment, mapping: Mapping | None) -> tuple[Any, ...]:
    return orjson.Fragment, (orjson.dumps(value),)


@_recipe.register
def _(value: EsplanError, mapping: Mapping | None) -> tuple[Any, ...]:
    return _error, (type(value), value.reason), vars(value)


def _error(kind: type[EsplanError], reason: str) -> EsplanError:
    return kind.__new__(kind, reason)


@_recipe.register
def _(value: Engine, mapping: Mapping | None) -> tuple[Any, ...]:
    return _OutOfReach, ()


class _OutOfReach:
    """The engine, to a percolator, which compiles queries in an actor."""

    def read_target(self, *_: object) -> NoReturn:
        raise Unsupported("On Ray, a stored percolator query that looks up a document")

    def stored_script(self, *_: object) -> NoReturn:
        raise Unsupported("On Ray, a stored percolator query that uses a stored script")
