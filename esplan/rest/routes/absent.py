"""Parts of Elasticsearch that esplan lacks: empty lists where that is the truth, and refusals by name."""

from typing import NoReturn

from esplan.engine.resolution import index_not_found
from esplan.rest.messages import ACKNOWLEDGED, Reply, Request
from esplan.rest.router import MASTER_TIMEOUTS, refuse, route
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json

refuse(
    "_sql _query _eql _ml _inference _ingest _security _ilm _slm _watcher _transform _rollup _ccr _enrich "
    "_async_search _license _xpack _snapshot _data_stream _synonyms _query_rules _application _connector "
    "_graph _rollover _downsample _mvt _terms_enum _knn_search _recovery _shard_stores _disk_usage "
    "_field_usage_stats _reload_search_analyzers _remote _features _migration _health_report _tasks "
    "_cluster _nodes _cat _index_template _resolve"
)


@route(
    "GET DELETE",
    "/_data_stream",
    "/_data_stream/{name}",
    params=f"{MASTER_TIMEOUTS} expand_wildcards include_defaults verbose",
)
def data_streams(request: Request) -> Json:
    if name := _named_outright(request):
        raise index_not_found(name)
    return {"data_streams": []} if request.method == "GET" else ACKNOWLEDGED


@route("GET", "/_snapshot", "/_snapshot/{name}", params=f"{MASTER_TIMEOUTS} local")
def snapshot_repositories(request: Request) -> Json:
    if name := _named_outright(request):
        raise EsplanError(f"[{name}] missing", "repository_missing_exception", 404)
    return {}


@route("GET", "/_ingest/pipeline", "/_ingest/pipeline/{name}", params=f"{MASTER_TIMEOUTS} summary")
def pipelines(request: Request) -> Reply:
    return Reply(404, {})


@route("GET", "/_ml/trained_models/{name}", params="include allow_no_match")
@route(
    "POST",
    "/_ml/trained_models/{name}/_infer",
    "/_ml/trained_models/{name}/deployment/_infer",
    params="timeout",
)
def trained_model(request: Request) -> NoReturn:
    """Clients take a 400 from here to mean that the model is deployed."""
    reason = f"Could not find trained model [{request.params['name']}]: esplan runs no models"
    raise EsplanError(reason, "resource_not_found_exception", 404)


def _named_outright(request: Request) -> str | None:
    return next((name for name in request.names("name") if "*" not in name and name != "_all"), None)
