"""Legacy, composable and component templates."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from esplan.engine import templates
from esplan.engine.catalog import Catalog
from esplan.engine.creation import mapping_of
from esplan.rest.messages import ACKNOWLEDGED, Reply, Request
from esplan.rest.router import MASTER_TIMEOUTS, route
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.runtime.wildcards import matches_any

_PUT = f"{MASTER_TIMEOUTS} create cause"
_GET = f"{MASTER_TIMEOUTS} flat_settings local include_defaults"


@route("PUT POST", "/_template/{name}", params=f"{_PUT} order")
def put_template(request: Request) -> Json:
    order = {"order": request.integer("order")} if "order" in request.params else {}
    return _put(request, "templates", templates.put_legacy, order | request.required_json())


@route("PUT POST", "/_index_template/{name}", params=_PUT)
def put_index_template(request: Request) -> Json:
    return _put(request, "index_templates", templates.put_composable, request.required_json())


@route("PUT POST", "/_component_template/{name}", params=_PUT)
def put_component_template(request: Request) -> Json:
    return _put(request, "component_templates", templates.put_component, request.required_json())


@route("GET HEAD", "/_template", "/_template/{name}", params=_GET)
def get_templates(request: Request) -> Reply:
    found = _named(request, request.engine.catalog.templates)
    shown = {name: _shown(request, template) for name, template in found.items()}
    return Reply(200 if found or "name" not in request.params else 404, shown)


@route("GET HEAD", "/_index_template", "/_index_template/{name}", params=_GET)
def get_index_templates(request: Request) -> Reply:
    return _listed(request, "index_template", request.engine.catalog.index_templates)


@route("GET HEAD", "/_component_template", "/_component_template/{name}", params=_GET)
def get_component_templates(request: Request) -> Reply:
    return _listed(request, "component_template", request.engine.catalog.component_templates)


@route("DELETE", "/_template/{name}", params=MASTER_TIMEOUTS)
def delete_template(request: Request) -> Json:
    return _delete(request, "templates")


@route("DELETE", "/_index_template/{name}", params=MASTER_TIMEOUTS)
def delete_index_template(request: Request) -> Json:
    return _delete(request, "index_templates")


@route("DELETE", "/_component_template/{name}", params=MASTER_TIMEOUTS)
def delete_component_template(request: Request) -> Json:
    return _delete(request, "component_templates")


@route("POST", "/_index_template/_simulate_index/{name}", params=MASTER_TIMEOUTS)
def simulate_index(request: Request) -> Json:
    layers = templates.layers_for(request.engine.catalog, request.params["name"])
    return {"template": _shown(request, templates.combine(layers)), "overlapping": []} if layers else {}


def _put(request: Request, kind: str, put: Callable[[Catalog, str, Json], Catalog], body: Json) -> Json:
    name = request.params["name"]

    def change(catalog: Catalog) -> Catalog:
        if request.flag("create") and name in getattr(catalog, kind):
            raise EsplanError(f"index_template [{name}] already exists")
        changed = put(catalog, name, body)
        for layers in templates.changed_layers(catalog, changed):
            mapping_of(templates.combine(layers), request.engine.options)
        return changed

    request.engine.change(change)
    return ACKNOWLEDGED


def _delete(request: Request, kind: str) -> Json:
    def change(catalog: Catalog) -> Catalog:
        existing, name = getattr(catalog, kind), request.params["name"]
        removed = _named(request, existing)
        if not removed and name != "*":
            error_type = "resource_not_found" if kind == "component_templates" else "index_template_missing"
            raise EsplanError(f"index_template [{name}] missing", f"{error_type}_exception", 404)
        kept: Any = {name: template for name, template in existing.items() if name not in removed}
        changed = replace(catalog, **{kind: kept})
        templates.check_components_unused(changed, list(removed))
        return changed

    request.engine.change(change)
    return ACKNOWLEDGED


def _named(request: Request, existing: Mapping[str, Json]) -> dict[str, Json]:
    patterns = request.names("name") or ["*"]
    return {name: template for name, template in sorted(existing.items()) if matches_any(patterns, name)}


def _listed(request: Request, kind: str, existing: Mapping[str, Json]) -> Reply:
    found, name = _named(request, existing), request.params.get("name")
    if name and not found and "*" not in name:
        reason = f"{kind.replace('_', ' ')} matching [{name}] not found"
        raise EsplanError(reason, "resource_not_found_exception", 404)
    listed = [{"name": name, kind: _shown(request, template)} for name, template in found.items()]
    return Reply(200 if found or name is None else 404, {f"{kind}s": listed})


def _shown(request: Request, template: Json) -> Json:
    if "template" in template:
        return template | {"template": _shown(request, template["template"])}
    if "settings" in template:
        return template | {"settings": request.shown_settings(template["settings"])}
    return template
