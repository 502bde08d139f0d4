"""URL parameters that mirror keys of the body, folded into it."""

from collections.abc import Callable
from typing import Any

from esplan.rest.messages import Request
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json


def _text(request: Request, name: str) -> str:
    return request.params[name]


def _flag_or_count(request: Request, name: str) -> bool | int | None:
    return request.flag(name) if request.params[name] in ("", "true", "false") else request.integer(name)


Reader = Callable[[Request, str], Any]

_QUERY_STRING: dict[str, tuple[str, Reader]] = {
    "q": ("query", _text),
    "df": ("default_field", _text),
    "analyzer": ("analyzer", _text),
    "default_operator": ("default_operator", _text),
    "analyze_wildcard": ("analyze_wildcard", Request.flag),
    "lenient": ("lenient", Request.flag),
}
_SAME_NAME: dict[str, Reader] = {
    **dict.fromkeys(["from", "size", "terminate_after"], Request.integer),
    **dict.fromkeys(["explain", "version", "seq_no_primary_term", "track_scores"], Request.flag),
    **dict.fromkeys(["stored_fields", "docvalue_fields", "stats"], Request.names),
    "timeout": _text,
    "track_total_hits": _flag_or_count,
}

SOURCE_PARAMS = "_source _source_includes _source_excludes _source_exclude_vectors"
QUERY_PARAMS = " ".join(_QUERY_STRING)
_SUGGEST_PARAMS = "suggest_field suggest_text suggest_mode suggest_size"
BODY_PARAMS = " ".join([*_SAME_NAME, SOURCE_PARAMS, QUERY_PARAMS, _SUGGEST_PARAMS, "sort"])
_BODY_PARAMS = frozenset(BODY_PARAMS.split())


def search_body(request: Request) -> Json:
    """The body, overridden by the URL."""
    body, params = request.json(), request.params
    if _BODY_PARAMS.isdisjoint(params):
        return body
    body |= {name: read(request, name) for name, read in _SAME_NAME.items() if name in params}
    body |= query_string(request)
    if (source := source_filter(request)) is not None:
        body["_source"] = source
    if "sort" in params:
        written = body.get("sort", [])
        body["sort"] = [
            *(written if isinstance(written, list) else [written]),
            *map(_sort, request.names("sort")),
        ]
    if field := params.get("suggest_field"):
        term = {
            "field": field,
            "size": params.get("suggest_size", 5),
            "suggest_mode": params.get("suggest_mode", "missing"),
        }
        body["suggest"] = {field: {"text": params.get("suggest_text", params.get("q")), "term": term}}
    return body


def query_string(request: Request) -> Json:
    """`{"query": ...}` for `?q=` and its options, or nothing."""
    options = {
        key: read(request, name) for name, (key, read) in _QUERY_STRING.items() if name in request.params
    }
    if options and "query" not in options:
        given = ", ".join(name for name in _QUERY_STRING if name in request.params)
        raise EsplanError(f"request contains parameters [{given}] but missing query string parameter 'q'.")
    return {"query": {"query_string": options}} if options else {}


def source_filter(request: Request) -> Json | bool | None:
    """What the URL says of `_source`, in the body's form."""
    written = request.params.get("_source")
    if written == "false":
        return False
    includes = request.names("_source_includes") or (request.names("_source") if written != "true" else [])
    parts: Json = {"includes": includes, "excludes": request.names("_source_excludes")}
    source = {key: patterns for key, patterns in parts.items() if patterns}
    if "_source_exclude_vectors" in request.params:
        source["exclude_vectors"] = request.flag("_source_exclude_vectors")
    return source or (None if written is None else True)


def _sort(text: str) -> Json | str:
    field, colon, order = text.rpartition(":")
    return {field: order} if colon else text
