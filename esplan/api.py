"""The library's entry points. Each imports only the layers that it needs."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypedDict, Unpack

from esplan.engine.options import Embedder, EngineOptions, Reranker
from esplan.runtime.clock import Clock
from esplan.runtime.json import Json

if TYPE_CHECKING:
    from esplan.embedded import EmbeddedEngine
    from esplan.grammar.diagnostics import Diagnostic
    from esplan.planner.outline.plan import Plan


class Options(TypedDict, total=False):
    """See `EngineOptions`."""

    clock: Clock
    compat: Literal[8, 9]
    deterministic: bool
    ray: str
    rerankers: Mapping[str, Reranker]
    embedders: Mapping[str, Embedder]


def open(folder: str | os.PathLike[str], **options: Unpack[Options]) -> EmbeddedEngine:
    """An engine that keeps its indices in `folder`, which is made if need be."""
    return _start(EngineOptions(Path(folder).absolute(), **options))


def memory(**options: Unpack[Options]) -> EmbeddedEngine:
    """An engine that keeps nothing on disk."""
    return _start(EngineOptions(**options))


def validate(request: Json, mapping: Json | None = None) -> list[Diagnostic]:
    """What is wrong or unwise in a search body or a bare query. `mapping` may be in any saved form."""
    from esplan.planner import validation
    from esplan.schema.partial_mapping import checkable_mapping
    from esplan.schema.saved_index import definition_of

    return validation.validate(
        _as_body(request), None if mapping is None else checkable_mapping(definition_of(mapping))
    )


def compile(request: Json, mapping: Json, *, clock: Clock | None = None) -> Plan:
    """The request's tokens, rewritten tree and physical plan, as far as a mapping alone decides them."""
    from esplan.planner.context import Context
    from esplan.planner.outline.drafting import draft_plan
    from esplan.schema.saved_index import mapping_of

    return draft_plan(_as_body(request), Context(mapping_of(mapping), (clock or Clock()).millis()))


def _start(options: EngineOptions) -> EmbeddedEngine:
    from esplan.embedded import EmbeddedEngine
    from esplan.engine.node import Engine

    return EmbeddedEngine(Engine(options))


def _as_body(request: Json) -> Json:
    from esplan.grammar.request import is_bare_query

    return {"query": request} if is_bare_query(request) else request
