"""The URL parameters of a search that have no place in its body."""

from esplan.engine.search.options import DEFAULT_OPTIONS, SearchOptions
from esplan.rest.messages import INDICES_OPTIONS, Request
from esplan.runtime.errors import EsplanError

SEARCH_OPTIONS = (
    f"{INDICES_OPTIONS} search_type routing preference request_cache typed_keys rest_total_hits_as_int "
    "allow_partial_search_results include_named_queries_score pre_filter_shard_size "
    "batched_reduce_size max_concurrent_shard_requests ccs_minimize_roundtrips"  # These change no answer.
)


def search_options(request: Request) -> SearchOptions:
    params, flag = request.params, request.flag
    if len(params) == ("index" in params):
        return DEFAULT_OPTIONS
    if "batched_reduce_size" in params and (request.integer("batched_reduce_size") or 0) < 2:
        raise EsplanError("batchedReduceSize must be >= 2")
    return SearchOptions(
        search_type=params.get("search_type"),
        scroll=request.millis("scroll"),
        routing=frozenset(request.names("routing")) or None if "routing" in params else None,
        preference=params.get("preference"),
        request_cache=flag("request_cache") if "request_cache" in params else None,
        typed_keys=flag("typed_keys"),
        total_as_int=flag("rest_total_hits_as_int"),
        allow_partial_results=flag("allow_partial_search_results")
        if "allow_partial_search_results" in params
        else None,
        named_query_scores=flag("include_named_queries_score"),
        pre_filter_shard_size=request.integer("pre_filter_shard_size"),
    )
