"""One request on some indices, which can be run in several ways and questioned."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from esplan.engine.search import api, coordinator
from esplan.engine.search.checks import check_request
from esplan.engine.search.compiling import context_for
from esplan.engine.search.fleet import Fleet
from esplan.engine.search.inspection import find_doc
from esplan.engine.search.options import DEFAULT_OPTIONS, SearchOptions
from esplan.engine.search.views import View, views_of
from esplan.engine.targets import Target
from esplan.executor.aggregations.facts import column_facts
from esplan.executor.searcher import Searcher
from esplan.grammar.request import parse_request
from esplan.planner.outline.drafting import Shard, draft_plan
from esplan.planner.outline.plan import Plan
from esplan.planner.tree import MatchAll
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json, plain
from esplan.schema.mapping import Mapping

if TYPE_CHECKING:
    from esplan.engine.node import Engine

DFS = "dfs_query_then_fetch"
DEEPEST_RANK = 10_000
_ABOUT_THE_REPLY = ("highlight", "fields", "docvalue_fields", "script_fields", "stored_fields", "profile")


class Address(NamedTuple):
    """A shard's place among the views, and a document's number in it."""

    place: int
    doc: int


class Standing(NamedTuple):
    """How a document fares. It has a `rank` only if it is a hit of the first `DEEPEST_RANK`."""

    id: str
    address: Address
    rank: int | None
    explanation: Json
    matched: bool
    sort: list[Any] | None = None


@dataclass(frozen=True)
class Inquiry:
    engine: Engine
    targets: Sequence[Target]
    body: Json
    options: SearchOptions = DEFAULT_OPTIONS

    def __post_init__(self) -> None:
        parse_request(self.body)

    @cached_property
    def views(self) -> list[View]:
        if views := views_of(self.targets, self.options):
            return views
        raise EsplanError("there is no shard to search")

    @cached_property
    def fleet(self) -> Fleet:
        """Compiled, and never run itself."""
        body = {key: value for key, value in self.body.items() if key not in _ABOUT_THE_REPLY}
        fleet = Fleet(self.engine, self.views, False, False)
        request = check_request(parse_request(body | {"_source": False}), self.options)
        fleet.compile(request, body, self.engine.clock.millis())
        return fleet

    def response(self, **changes: Any) -> Json:
        """Elasticsearch's response, for the body with these keys added. A shard that fails is an error."""
        options = self.options._replace(allow_partial_results=False)
        return plain(api.search(self.engine, self.targets, self.body | changes, options))

    def profile(self) -> Json:
        """That of a second run, since the first also imports modules and compiles kernels."""
        self.response(profile=True)
        profile: Json = self.response(profile=True)["profile"]
        return profile

    def plan(self) -> Plan:
        """On each shard of the first index."""
        index = self.views[0].index

        def shards(mapping: Mapping) -> list[Shard]:
            return [
                self._shard(place, mapping) for place, view in enumerate(self.views) if view.index is index
            ]

        ctx = context_for(self.engine, index, self.engine.clock.millis())
        return draft_plan(self.body, ctx, shards, dfs=self.options.search_type == DFS)

    def standing(self, id: str) -> Standing:
        address, (fleet, outcome) = self._find(id), self._deep_search
        addresses = [(hit.place, hit.doc) for hit in outcome.page]
        rank = addresses.index(address) + 1 if address in addresses else None
        hit = plain(outcome.response["hits"]["hits"][rank - 1]) if rank else {}
        if "_explanation" in hit:
            return Standing(id, address, rank, hit["_explanation"], True)
        (explanation,) = fleet.shards[address.place].explain([address.doc])
        while not rank and explanation.details and explanation.details[-1].description == "primaryWeight":
            explanation = explanation.details[0]  # A rescorer wraps even what does not match.
        return Standing(id, address, rank, plain(explanation.to_json()), explanation.matched, hit.get("sort"))

    @property
    def ranks_all_hits(self) -> bool:
        return len(self._deep_search[1].page) < DEEPEST_RANK

    def searcher(self, place: int, mapping: Mapping | None = None) -> Searcher:
        view, now = self.views[place], self.engine.clock.millis()
        mapping = mapping or self.fleet.searches[place].mapping
        return Searcher(view.snapshot, mapping, view.index.name, view.shard.number, now)

    @cached_property
    def _deep_search(self) -> tuple[Fleet, coordinator.Outcome]:
        """The page is widened after compiling, since `size` is also the default `k` of a knn query."""
        fleet = self.fleet.running(
            lambda search: search._replace(
                start=0,
                size=search.retriever.window if search.retriever else DEEPEST_RANK,
                explain=search.retriever is not None,
                collapse=search.collapse and search.collapse._replace(inner_hits=()),
                aggregations=None,
                suggest=None,
            )
        )
        return fleet, coordinator.run(fleet, self.options._replace(pre_filter_shard_size=len(self.views)), {})

    def _shard(self, place: int, mapping: Mapping) -> Shard:
        searcher = self.searcher(place, mapping)
        searcher.expanded(MatchAll())  # It loads the operators that expand queries.
        return Shard(f"shard {searcher.shard}", searcher.statistics, column_facts(searcher))

    def _find(self, id: str) -> Address:
        found = [
            Address(place, doc)
            for place, view in enumerate(self.views)
            if (doc := find_doc(view.snapshot, id)) is not None
        ]
        if len(found) != 1:
            reason = f"{len(found)} documents have" if found else "no document has"
            raise EsplanError(
                f"{reason} the id [{id}]", "resource_not_found_exception", 404, code="unknown-id"
            )
        return found[0]
