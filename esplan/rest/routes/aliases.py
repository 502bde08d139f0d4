"""Aliases."""

from esplan.engine.aliases import apply_actions
from esplan.engine.names import resolve_date_math
from esplan.engine.targets import EVERYTHING
from esplan.grammar.administration import AliasAction
from esplan.rest.messages import ACKNOWLEDGED, INDICES_OPTIONS, Reply, Request
from esplan.rest.router import MASTER_TIMEOUTS, route
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.runtime.wildcards import matches

_ONE_ALIAS = ("/{index}/_alias/{name}", "/{index}/_aliases/{name}")
_BODY_KEYS = AliasAction.model_fields.keys() - {"indices", "aliases", "must_exist"}


@route("POST", "/_aliases", params=MASTER_TIMEOUTS)
def update_aliases(request: Request) -> Json:
    return _apply(request, request.required_json())


@route("PUT POST", *_ONE_ALIAS, "/_alias/{name}", "/_aliases/{name}", params=MASTER_TIMEOUTS)
@route("PUT", "/{index}/_alias", "/{index}/_aliases", "/_alias", params=MASTER_TIMEOUTS)
def put_alias(request: Request) -> Json:
    body = request.json()
    for key, value in body.items():
        if isinstance(value, list):
            raise EsplanError(f"Failed to parse [{key}]: Unexpected token [START_ARRAY]")
        if key not in _BODY_KEYS:
            raise EsplanError(f"Unsupported field [{key}]")
    action = {"index": request.params.get("index"), "alias": request.params.get("name"), **body}
    return _apply(request, {"actions": [{"add": action}]})


@route("DELETE", *_ONE_ALIAS, params=MASTER_TIMEOUTS)
def delete_alias(request: Request) -> Json:
    action = {"index": request.params["index"], "aliases": request.names("name")}
    return _apply(request, {"actions": [{"remove": action}]})


@route(
    "GET HEAD",
    *("/_alias", "/_aliases", "/_alias/{name}", "/{index}/_alias", "/{index}/_alias/{name}"),
    params=f"{INDICES_OPTIONS} {MASTER_TIMEOUTS} local",
)
def get_aliases(request: Request) -> Reply:
    patterns = [resolve_date_math(name, request.engine.clock.millis()) for name in request.names("name")]
    found: Json = {}
    for entry in request.entries(EVERYTHING):
        aliases = {name: alias for name, alias in sorted(entry.aliases.items()) if is_named(patterns, name)}
        if aliases or not patterns:
            found[entry.index.name] = {"aliases": aliases}
    shown = {name for index in found.values() for name in index["aliases"]}
    missing = sorted({name for name in patterns if "*" not in name and name[0] not in "-_"} - shown)
    if missing:
        error = f"alias{'es' * (len(missing) > 1)} [{','.join(missing)}] missing"
        return Reply(404, {"error": error, "status": 404, **found})
    return Reply(404 if request.method == "HEAD" and not shown else 200, found)


def is_named(patterns: list[str], name: str) -> bool:
    """The last pattern that matches decides, and one that starts with `-` decides against."""
    for pattern in reversed(patterns):
        if pattern == "_all" or matches(pattern.removeprefix("-"), name):
            return not pattern.startswith("-")
    return not patterns


def _apply(request: Request, body: Json) -> Json:
    now = request.engine.clock.millis()
    request.engine.change(lambda catalog: apply_actions(catalog, body, now))
    return ACKNOWLEDGED | {"errors": False}
