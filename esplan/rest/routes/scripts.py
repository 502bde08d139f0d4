"""Stored scripts, and trying a script or a template out."""

from esplan.engine import scripts
from esplan.rest.messages import ACKNOWLEDGED, Reply, Request
from esplan.rest.router import MASTER_TIMEOUTS, route
from esplan.runtime.json import Json


@route("PUT POST", "/_scripts/{id}", "/_scripts/{id}/{context}", params=MASTER_TIMEOUTS)
def put_script(request: Request) -> Json:
    scripts.put_script(
        request.engine, request.params["id"], request.required_json(), request.params.get("context")
    )
    return ACKNOWLEDGED


@route("GET", "/_scripts/{id}", params=MASTER_TIMEOUTS)
def get_script(request: Request) -> Reply:
    response = scripts.get_script(request.engine, request.params["id"])
    return Reply(200 if response["found"] else 404, response)


@route("DELETE", "/_scripts/{id}", params=MASTER_TIMEOUTS)
def delete_script(request: Request) -> Json:
    scripts.delete_script(request.engine, request.params["id"])
    return ACKNOWLEDGED


@route("GET POST", "/_scripts/painless/_execute")
def execute_script(request: Request) -> Json:
    return scripts.execute(request.engine, request.required_json())


@route("GET POST", "/_render/template", "/_render/template/{id}")
def render_template(request: Request) -> Json:
    stored = {"id": request.params["id"]} if "id" in request.params else {}
    return {"template_output": scripts.render_template(request.engine, request.json() | stored)}
