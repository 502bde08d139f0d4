"""Which parts of a body go with which options."""

from collections.abc import Sequence

from esplan.engine.search.options import SearchOptions
from esplan.engine.search.views import View
from esplan.grammar.base import INT_MAX
from esplan.grammar.request import TRACK_NO_HITS, SearchRequest
from esplan.planner.request import invalid_search
from esplan.runtime.errors import EsplanError

_SEARCH_TYPES = (None, "query_then_fetch", "dfs_query_then_fetch")


def check_request(request: SearchRequest, options: SearchOptions) -> SearchRequest:
    """The request, set to count exactly where the options call for that."""
    if options.search_type not in _SEARCH_TYPES:
        raise EsplanError(f"No search type for [{options.search_type}]")
    if request.pit:
        _check_point_in_time(options)
    elif request.sort and any(getattr(key, "field", "") == "_shard_doc" for key in request.sort):
        raise invalid_search("[_shard_doc] sort field cannot be used without [point in time]")
    elif request.slice and options.scroll is None:
        raise invalid_search("[slice] can only be used with [scroll] or [point-in-time] requests")
    if options.scroll is None and not options.total_as_int:
        return request
    tracked = request.track_total_hits if "track_total_hits" in request.model_fields_set else INT_MAX
    if options.scroll is not None:
        _check_scroll(request, options, tracked)
    elif tracked not in (INT_MAX, TRACK_NO_HITS):
        raise EsplanError(
            f"[rest_total_hits_as_int] cannot be used if the tracking of total hits is not accurate, "
            f"got {tracked}"
        )
    return request.model_copy(update={"track_total_hits": tracked})


def check_batch_size(request: SearchRequest, views: Sequence[View]) -> None:
    limit = min((view.index.settings["max_result_window"] for view in views), default=request.size)
    if request.size > limit:
        raise EsplanError(
            f"Batch size is too large, size must be less than or equal to: [{limit}] but was "
            f"[{request.size}]. Scroll batch sizes cost as much memory as result windows so they are "
            "controlled by the [index.max_result_window] index level setting."
        )


def _check_point_in_time(options: SearchOptions) -> None:
    if options.scroll is not None:
        raise invalid_search("using [point in time] is not allowed in a scroll context")
    for name in ("routing", "preference"):
        if getattr(options, name):
            raise invalid_search(f"[{name}] cannot be used with point in time")


def _check_scroll(request: SearchRequest, options: SearchOptions, tracked: int) -> None:
    faults = {
        "disabling [track_total_hits] is not allowed in a scroll context": tracked != INT_MAX,
        "using [from] is not allowed in a scroll context": request.from_,
        "[size] cannot be [0] in a scroll context": not request.size,
        "using [rescore] is not allowed in a scroll context": request.rescore,
        "[search_after] cannot be used in a scroll context": request.search_after,
        "cannot use `collapse` in a scroll context": request.collapse,
        "[request_cache] cannot be used in a scroll context": options.request_cache,
    }
    if request.retriever and not (request.retriever.standard or request.retriever.knn):
        faults[f"cannot specify [{next(iter(request.retriever.model_fields_set))}] and [scroll]"] = True
    for reason, applies in faults.items():
        if applies:
            raise invalid_search(reason)
