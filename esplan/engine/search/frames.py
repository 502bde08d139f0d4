"""An application sends one query after another in the same *frame*: the sort, the page, the aggregations.

A frame is parsed once, and compiled once for each mapping. A request with a fault is left to the general way.
"""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any, NamedTuple

import orjson

from esplan.grammar.queries import QueryModel, parse_query
from esplan.grammar.request import SearchRequest, parse_request
from esplan.planner.compiler import compile_query
from esplan.planner.context import Context
from esplan.planner.fetch import compile_fetch, marking
from esplan.planner.request import CompiledSearch, compile_request
from esplan.planner.sort import parse_search_after
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.runtime.remembering import Remembered
from esplan.schema.mapping import Mapping

KEPT_FRAMES, KEPT_MAPPINGS, LONGEST_FRAME = 256, 32, 4096
_KEYS = {
    *("query", "search_after", "from", "size", "sort", "track_total_hits", "track_scores"),
    *("_source", "explain", "highlight", "aggs", "aggregations"),
}
_SCALARS = {int, float, str}
# A script may be a stored one, top_hits reads the query, and a highlight_query takes its place.
# NaN would have become null.
_NOT_FIXED = re.compile(rb'"script|script"|"top_|"highlight_query"|[:,[]null')


class Frame:
    def __init__(self, request: SearchRequest) -> None:
        self.request = request
        self.compiled = Remembered(self._compile, KEPT_MAPPINGS)

    def _compile(self, mapping: Mapping) -> CompiledSearch | None:
        """None unless it follows from the frame and the mapping alone."""
        try:
            compiled = compile_request(self.request, ctx := Context(mapping))
        except EsplanError:
            return None
        return None if ctx.uses_now or ctx.clauses else compiled


class Framed(NamedTuple):
    frame: Frame
    query: QueryModel | None
    search_after: tuple[Any, ...] | None

    def compile(self, ctx: Context) -> CompiledSearch:
        request, kept = self.frame.request, self.frame.compiled[ctx.mapping]
        if kept is None:
            whole = request.model_copy(update={"query": self.query, "search_after": self.search_after})
            return compile_request(whole, ctx)
        ctx.size = request.size
        query = compile_query(self.query, ctx) if self.query else kept.query
        if ctx.named or ctx.inner_hits:
            kept = kept._replace(fetch=compile_fetch(request, ctx, query), named=ctx.named)
        elif kept.fetch.highlight:
            kept = kept._replace(fetch=marking(kept.fetch, query, ctx))
        if self.search_after:
            kept = kept._replace(after=parse_search_after(self.search_after, kept.sort))
        return CompiledSearch._make((query, *kept[1:]))


def framed(body: Json) -> Framed | None:
    if not body.keys() <= _KEYS:
        return None
    rest = body.copy()
    query, after = rest.pop("query", None), rest.pop("search_after", None)
    if after is not None and not (type(after) is list and after and set(map(type, after)) <= _SCALARS):
        return None
    try:
        frame = _frame(text) if len(text := orjson.dumps(rest)) <= LONGEST_FRAME else None
        if frame is None or (after and frame.request.from_) or (query is None and "query" in body):
            return None
        return Framed(frame, None if query is None else parse_query(query), after and tuple(after))
    except (EsplanError, TypeError):
        return None


@lru_cache(KEPT_FRAMES)
def _frame(text: bytes) -> Frame | None:
    if _NOT_FIXED.search(text):
        return None
    return Frame(parse_request(orjson.loads(text)))
