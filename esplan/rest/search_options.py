"""The URL parameters of a search that have no place in its body."""

from esplan.engine.search.options import SearchOptions
from esplan.rest.messages import INDICES_OPTIONS, Request
from esplan.runtime.errors import EsplanError
from esplan.runtime.remembering import Forgetful

SEARCH_OPTIONS = (
    f"{INDICES_OPTIONS} search_type routing preference request_cache typed_keys rest_total_hits_as_int "
    "allow_partial_search_results include_named_queries_score pre_filter_shard_size "
    "batched_reduce_size max_concurrent_shard_requests ccs_minimize_roundtrips"  # These change no answer.
)
_NAMES = frozenset(f"{SEARCH_OPTIONS} scroll".split())
_read = Forgetful[tuple[tuple[str, str], ...], SearchOptions](256)


def search_options(request: Request) -> SearchOptions:
    """A client sends the same parameters again and again, so they are read once."""
    given = tuple([param for param in request.params.items() if param[0] in _NAMES])
    return _read.get(given) or _read.keep(given, _parsed(request))


def _parsed(request: Request) -> SearchOptions:
    params, flag = request.params, request.flag
    if "batched_reduce_size" in params and (request.integer("batched_reduce_size") or 0) < 2:
        raise EsplanError("batchedReduceSize must be >= 2")
    return SearchOptions(
        search_type=params.get("search_type"),
        scroll=request.millis("scroll"),
        routing=frozenset(request.names("routing")) or None if "routing" in params else None,
        preference=params.get("preference"),
        request_cache=_optional_flag(request, "request_cache"),
        typed_keys=flag("typed_keys"),
        total_as_int=flag("rest_total_hits_as_int"),
        allow_partial_results=_optional_flag(request, "allow_partial_search_results"),
        named_query_scores=flag("include_named_queries_score"),
        pre_filter_shard_size=request.integer("pre_filter_shard_size"),
    )


def _optional_flag(request: Request, name: str) -> bool | None:
    return request.flag(name) if name in request.params else None
