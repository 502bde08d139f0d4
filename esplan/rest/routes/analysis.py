"""Seeing how text is analysed."""

from esplan.engine.termvectors import multi_term_vectors, term_vectors
from esplan.rest.messages import Request
from esplan.rest.router import route
from esplan.runtime.json import Json
from esplan.schema.analysis.request import analyze_request

_LISTS = ("fields", "ids")
_OPTIONS = (
    "fields offsets positions payloads term_statistics field_statistics routing realtime preference "
    "version version_type"
)


@route("GET POST", "/_analyze", "/{index}/_analyze")
def analyze(request: Request) -> Json:
    name = request.params.get("index")
    return analyze_request(
        request.required_json(), request.engine.read_target(name).index.mapping if name else None
    )


@route("GET POST", "/{index}/_termvectors", "/{index}/_termvectors/{id}", params=_OPTIONS)
def get_term_vectors(request: Request) -> Json:
    return term_vectors(request.engine, request.params["index"], request.params.get("id"), _folded(request))


@route("GET POST", "/_mtermvectors", "/{index}/_mtermvectors", params=f"{_OPTIONS} ids")
def get_many_term_vectors(request: Request) -> Json:
    return multi_term_vectors(request.engine, request.params.get("index"), _folded(request))


def _folded(request: Request) -> Json:
    given = [name for name in (*_OPTIONS.split(), "ids") if name in request.params]
    return request.json() | {
        name: request.names(name) if name in _LISTS else request.params[name] for name in given
    }
