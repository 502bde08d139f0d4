"""Stored scripts, search templates, and trying a script out."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import orjson

from esplan.grammar.faults import invalid_request, parse
from esplan.grammar.scripts import ExecuteScript, PutScript, Script, SearchTemplate
from esplan.planner.scripts.compiled import Purpose, load_script, parse_source
from esplan.runtime.errors import EsplanError, Unsupported
from esplan.runtime.json import Json

if TYPE_CHECKING:
    from esplan.engine.catalog import Catalog
    from esplan.engine.node import Engine

_PURPOSES = {purpose.value[0]: purpose for purpose in Purpose}


def put_script(engine: Engine, id: str, body: Json, context: str | None = None) -> None:
    """Without a `context`, only the syntax can be checked."""
    if "#" in id:
        raise invalid_request("id cannot contain '#' for stored script")
    script = parse(PutScript, body).script
    stored: Json = {"lang": script.lang, "source": _as_text(script.source)}
    if script.lang == "mustache":
        from esplan.planner.scripts import mustache

        mustache.parse(stored["source"])
        stored["options"] = script.options or {"content_type": "application/json;charset=utf-8"}
    elif script.lang != "painless":
        raise EsplanError(f"unable to put stored script with unsupported lang [{script.lang}]")
    elif context is None:
        parse_source(stored["source"])
    elif context in _PURPOSES:
        load_script(Script(source=stored["source"]), _PURPOSES[context])
    else:
        raise Unsupported(f"the script context [{context}]")
    engine.change(lambda catalog: replace(catalog, scripts={**catalog.scripts, id: stored}))


def get_script(engine: Engine, id: str) -> Json:
    stored = engine.catalog.scripts.get(id)
    return {"_id": id, "found": stored is not None} | ({"script": stored} if stored else {})


def delete_script(engine: Engine, id: str) -> None:
    def without(catalog: Catalog) -> Catalog:
        if id not in catalog.scripts:
            reason = f"stored script [{id}] does not exist and cannot be deleted"
            raise EsplanError(reason, "resource_not_found_exception", 404)
        return replace(catalog, scripts={name: kept for name, kept in catalog.scripts.items() if name != id})

    engine.change(without)


def render_template(engine: Engine, body: Json) -> Json:
    """The search request that a template and its parameters stand for."""
    from esplan.planner.scripts.mustache import Renderer

    template = parse(SearchTemplate, body)
    if template.source is not None:
        source = _as_text(template.source)
    elif template.id is None:
        raise invalid_request("template is missing")
    elif (stored := engine.stored_script(template.id))["lang"] == "mustache":
        source = stored["source"]
    else:
        raise EsplanError(f"the stored script [{template.id}] is [{stored['lang']}], not a search template")
    text = Renderer(source).render(template.params)
    try:
        request = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        near = text[max(error.pos - 30, 0) : error.pos + 30]
        reason = (
            f"[{error.lineno}:{error.colno}] the rendered template is not JSON: {error.msg}, near [{near}]"
        )
        raise EsplanError(reason, "x_content_parse_exception") from None
    if not isinstance(request, dict):
        raise EsplanError("the rendered template is not a JSON object", "parsing_exception")
    return request | {key: True for key in ("explain", "profile") if getattr(template, key)}


def execute(engine: Engine, body: Json) -> Json:
    """`_scripts/painless/_execute`."""
    request = parse(ExecuteScript, body)
    if request.script.source is None:
        raise invalid_request("only inline scripts are supported")
    if request.context == "painless_test":
        from esplan.planner.scripts.values import to_text

        script = load_script(request.script, Purpose.TEST)
        result = script.run()
        with script.running():
            return {"result": to_text(result)}
    from esplan.engine.script_trials import try_on_document

    if request.context_setup is None:
        raise invalid_request("index is a required parameter for current context")
    return {"result": try_on_document(engine, request.script, request.context, request.context_setup)}


def _as_text(source: str | dict[str, Any]) -> str:
    return source if isinstance(source, str) else orjson.dumps(source).decode()
