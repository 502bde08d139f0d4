"""A script as plans hold it, and running it once."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import orjson

from esplan.grammar.faults import parse
from esplan.grammar.painless.faults import Thrown
from esplan.grammar.scripts import Script
from esplan.runtime.errors import EsplanError, Unsupported
from esplan.runtime.json import Json
from esplan.runtime.patience import PYTHON_STEP, spend

if TYPE_CHECKING:
    from esplan.grammar.painless.syntax import Source
    from esplan.planner.context import Context
    from esplan.planner.scripts.functions import Program
    from esplan.schema.fields import FieldType
    from esplan.schema.mapping import Mapping

MAX_SOURCE_BYTES = 65_535  # Elasticsearch's `script.max_size_in_bytes`

_VARIABLE_TYPES = {"_score": "double"}


class Purpose(Enum):
    """Where a script runs: Elasticsearch's name for it, its result, and its variables besides `params`."""

    SCORE = "score", "double", "doc _score explanation"
    FILTER = "filter", "boolean", "doc"
    SORT = "number_sort", "def", "doc _score"
    FIELD = "field", "def", "doc"
    AGGREGATION = "aggs", "def", "doc _score _value"
    TERMS_SET = "terms_set", "Number", "doc"
    UPDATE = "update", "def", "ctx"
    BUCKET = "bucket_aggregation", "def", ""
    MOVING_FN = "moving-function", "double", "values"
    METRIC_INIT = "aggs_init", "def", "state"
    METRIC_MAP = "aggs_map", "def", "state doc _score"
    METRIC_COMBINE = "aggs_combine", "def", "state"
    METRIC_REDUCE = "aggs_reduce", "def", "states"
    RUNTIME = "runtime_field", "def", "doc $emitted"
    INTERVAL = "interval", "boolean", "interval"
    TEST = "painless_test", "def", ""


@dataclass(frozen=True, slots=True)
class CompiledScript:
    source: str
    params_json: bytes
    purpose: Purpose
    program: Program = field(compare=False, repr=False)

    def __str__(self) -> str:
        params = ", ".join(f"{name}={value}" for name, value in orjson.loads(self.params_json).items())
        code = f"type=inline, lang='painless', idOrCode='{self.source}'"
        return f"Script{{{code}, options={{}}, params={{{params}}}}}"

    @property
    def needs_score(self) -> bool:
        return "_score" in self.program.used

    def params(self, extra: Json | None = None) -> dict[str, Any]:
        """A fresh copy of the parameters as Java values, since a script may change them."""
        from esplan.planner.scripts.values import to_java

        params: dict[str, Any] = to_java({**orjson.loads(self.params_json), **(extra or {})})
        return params

    @contextmanager
    def running(self) -> Iterator[None]:
        """Inside, numbers overflow silently as Java's do, and a fault becomes Elasticsearch's error."""
        import numpy as np

        try:
            with np.errstate(all="ignore"):
                yield
        except RecursionError:
            raise Thrown("A value is nested too deeply.").report("runtime", self.source) from None
        except Thrown as fault:
            raise fault.report("runtime", self.source) from None

    def run(self, params: Json | None = None, **variables: Any) -> Any:
        """`params` is JSON, beside the script's own. The other variables and the result are Java values."""
        with self.running():
            return self.program({"params": self.params(params), **variables})

    def number(self, params: Json | None = None, values: Any = ()) -> float | None:
        """For a pipeline aggregation. `values` is a moving function's window."""
        from esplan.planner.scripts.casts import caster
        from esplan.planner.scripts.values import JavaArray, box

        result = self.run(params, values=JavaArray("double", (box(float(value)) for value in values)))
        with self.running():
            return None if result is None else float(caster("double")(result))

    def test(self, params: Json | None = None) -> bool:
        from esplan.planner.scripts.operators import truth

        result = self.run(params)
        with self.running():
            return truth(result)

    def update(self, ctx: Json) -> Json:
        """What the script makes of `ctx`, which is left as it is."""
        from esplan.planner.scripts.values import to_java, to_json

        changed = to_java(ctx)
        self.run(ctx=changed)
        result: Json = to_json(changed)
        return result


def compile_script(model: Script, ctx: Context, purpose: Purpose) -> CompiledScript:
    """A fault is placed at the context's `at`, so stand `inside` the key that holds the script."""
    try:
        return load_script(model, purpose, ctx.get_script)
    except EsplanError as error:
        error.at = ctx.at if model.source is None or model.is_short else (*ctx.at, "source")
        error.offset = None if model.source is None else error.offset
        raise


def runtime_script(field: FieldType) -> CompiledScript | None:
    """None for a field that reads the source."""
    return None if field.script is None else load_script(parse(Script, field.script), Purpose.RUNTIME)


def check_runtime_fields(mapping: Mapping, section: str) -> None:
    """Refuse a faulty script before anything runs it. `section` is the key that defines the fields."""
    for name, runtime_field in mapping.runtime_fields.items():
        try:
            runtime_script(runtime_field)
        except EsplanError as error:
            error.at = (section, name, "script", *["source"] * isinstance(runtime_field.script, dict))
            raise


def load_script(
    model: Script, purpose: Purpose, stored: Callable[[str], Json | None] | None = None
) -> CompiledScript:
    """`stored` finds a stored script by its id."""
    source, lang = model.source, model.lang or "painless"
    if source is None:
        if stored is None:
            raise Unsupported("a stored script without a cluster that holds it")
        found = stored(model.id or "")
        if found is None:
            reason = f"unable to find script [{model.id}] in cluster state"
            raise EsplanError(reason, "resource_not_found_exception", 404)
        source, lang = found["source"], found["lang"]
    if lang in ("expression", "mustache"):
        raise Unsupported(f"a script in the [{lang}] language")
    if lang != "painless":
        raise EsplanError(f"script_lang not supported [{lang}]")
    try:
        params = orjson.dumps(model.params)
    except TypeError as error:
        raise EsplanError(f"a script's [params] must be JSON with 64-bit numbers: {error}") from None
    return CompiledScript(source, params, purpose, _program(source, purpose))


def parse_source(source: str) -> Source:
    from esplan.grammar.painless import parser

    if (size := len(source.encode())) > MAX_SOURCE_BYTES:
        limit = f"exceeded max allowed inline script size in bytes [{MAX_SOURCE_BYTES}]"
        raise EsplanError(f"{limit} with size [{size}]")
    spend(10 * PYTHON_STEP * size)
    with _compiling(source):
        return parser.parse(source)


@lru_cache(maxsize=256)
def _program(source: str, purpose: Purpose) -> Program:
    from esplan.planner.scripts.functions import compile_program

    _, returns, names = purpose.value
    inputs = {name: _VARIABLE_TYPES.get(name, "def") for name in ("params", *names.split())}
    with _compiling(source):
        return compile_program(parse_source(source), inputs, returns)


@contextmanager
def _compiling(source: str) -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise Thrown("The script is nested too deeply.").report("compile", source) from None
    except Thrown as fault:
        raise fault.report("compile", source) from None
