"""What compiling a request needs to know besides the request."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from esplan.grammar.queries import QueryModel
from esplan.planner.tree import Query
from esplan.runtime.errors import EsplanError, JsonPath
from esplan.runtime.json import Json

if TYPE_CHECKING:
    from esplan.schema.mapping import Mapping

MAX_CLAUSES = 4096  # Elasticsearch derives its limit from the heap; this is what a small node gets.


@dataclass(slots=True)
class Context:
    """One request against one index. Compiling fills `named` and `inner_hits`."""

    mapping: Mapping
    now: int = 0
    """Milliseconds since the epoch."""
    index: str = "_index"
    get_document: Callable[[str, str, str | None], Json | None] | None = None
    """The source for an index, an id and a routing. None where there is no data, as in `validate`."""
    get_script: Callable[[str], Json | None] | None = None
    """The stored script with this id, as `{"lang": ..., "source": ...}`."""
    allow_expensive_queries: bool = True
    allow_unmapped_fields: bool = True
    aliases: Collection[str] = ()
    """The other names of the index, which a query on `_index` matches too."""
    size: int = 10
    """The request's, which is a knn query's default `k`."""
    embed: Callable[[str, str], Sequence[float]] | None = None
    """The vector for a model's id and a text."""
    search: Callable[[str, Json], list[Json]] | None = None
    """The hits of a request on another index. None where there is no data."""
    allowed_metric_scripts: tuple[Collection[str], Collection[str]] | None = None
    """The inline sources and the stored ids that scripted_metric may run. None allows any."""
    body: Any = None
    """The request as it was written. With it, `at` is a full path."""
    observer: Callable[[QueryModel, Query | EsplanError], None] | None = None
    """Hears of each compiled query. With one, a faulty query matches nothing and compiling goes on."""

    nested_path: str | None = None
    """The nested field whose documents are being queried."""
    named: dict[str, Query] = field(default_factory=dict)
    inner_hits: dict[str, Any] = field(default_factory=dict)
    uses_now: bool = False
    clauses: int = 0

    query: QueryModel | None = None
    """The innermost query being compiled. `steps` lead on from it, or from the root."""
    steps: JsonPath = ()
    wrapped_at: JsonPath | None = None
    """The text of the `wrapper` being compiled, which is the only place that its queries have."""

    @property
    def at(self) -> JsonPath:
        """The place being compiled. Inside a query, the object that holds its options."""
        if self.wrapped_at is not None:
            return self.wrapped_at
        return (*self.place_of(self.query), *self.steps) if self.query else self.steps

    def place_of(self, query: QueryModel) -> JsonPath:
        written = getattr(query, "written", None)
        if written is None:
            return ()
        return (*(_find(written, self.body) or ()), *query.steps_to_options(written[query.kind]))

    @contextmanager
    def inside(self, *steps: str | int) -> Iterator[None]:
        """Move `at` inward. An error that names no place gets this one."""
        outer = self.steps
        self.steps = (*outer, *steps)
        try:
            yield
        except EsplanError as error:
            error.at = error.at or self.at
            raise
        finally:
            self.steps = outer

    @contextmanager
    def nested(self, path: str | None) -> Iterator[None]:
        outer, self.nested_path = self.nested_path, path
        try:
            yield
        finally:
            self.nested_path = outer

    def fault(self, reason: str, *steps: str | int, **details: Any) -> EsplanError:
        """A query that does not fit this index, at `steps` from the current place."""
        return EsplanError(
            reason, "query_shard_exception", at=(*self.at, *steps), index=self.index, **details
        )

    def require_expensive_queries(self, what: str, advice: str = "") -> None:
        """`what` is the message's subject, such as "[regexp] queries"."""
        if not self.allow_expensive_queries:
            reason = f"{what} cannot be executed when 'search.allow_expensive_queries' is set to false."
            raise self.fault(f"{reason} {advice}".rstrip(), code="expensive-query")

    def count_clauses(self, count: int) -> None:
        self.clauses += count
        if self.clauses > MAX_CLAUSES:
            reason = f"Query contains too many nested clauses; maxClauseCount is set to {MAX_CLAUSES}"
            help = "a `terms` query takes many values as one clause"
            raise EsplanError(reason, "too_many_nested_clauses", code="too-many-clauses", help=help)


def _find(target: Any, json: Any) -> JsonPath | None:
    if json is target:
        return ()
    if isinstance(json, dict | list):
        for step, child in json.items() if isinstance(json, dict) else enumerate(json):
            if (rest := _find(target, child)) is not None:
                return (step, *rest)
    return None
