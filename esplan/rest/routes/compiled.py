"""A request's compiled form, for an engine in any language."""

from esplan.engine.search.compiling import context_for
from esplan.rest.messages import Request
from esplan.rest.router import route
from esplan.runtime.json import Json


@route("GET POST", "/{index}/_esplan/plan")
def compiled_form(request: Request) -> Json:
    from esplan.backends.compiling import compiled

    engine, body = request.engine, request.json()
    index = engine.read_target(request.params["index"]).index
    if alias_filter := request.targets()[0].filter:
        body["query"] = {"bool": {"must": body.get("query", {"match_all": {}}), "filter": alias_filter}}
    with compiled(context_for(engine, index, engine.clock.millis(), body)) as form:
        return form.to_json()


@route("GET", "/_esplan/plan/schema")
def compiled_form_schema(request: Request) -> Json:
    from esplan.planner.form import CompiledForm

    return CompiledForm.json_schema()
