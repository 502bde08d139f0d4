"""The body of a search."""

from typing import Annotated, Any, Self

from pydantic import AliasChoices, BeforeValidator, Field, model_validator

from esplan.grammar.aggregations import Aggregations
from esplan.grammar.base import INT_MAX, Count, Flag, Integer, Model, Number, OneOrMany, Scalar, keys_of
from esplan.grammar.faults import PARSING, closest, invalid_request, parse
from esplan.grammar.hits import Collapse, HitOptions, InnerHits
from esplan.grammar.queries import AnyQuery
from esplan.grammar.queries.base import UNSUPPORTED_QUERIES, Boost, query_models
from esplan.grammar.queries.vectors import KnnOptions
from esplan.grammar.rescore import Rescore
from esplan.grammar.retrievers import Retriever
from esplan.grammar.suggest import Suggest
from esplan.runtime.errors import EsplanError

DEFAULT_TRACKED_HITS = 10_000
TRACK_NO_HITS = -1
_NOT_WITH_RETRIEVER = ("query", "knn", "search_after", "terminate_after", "sort", "rescore")


class KnnSection(KnnOptions):
    boost: Boost = 1.0
    name: Annotated[str | None, Field(alias="_name")] = None
    inner_hits: InnerHits | None = None


class PointInTime(Model):
    id: str
    keep_alive: str | None = None


class Slice(Model):
    id: Integer
    max: Integer
    field: str | None = None

    @model_validator(mode="after")
    def _in_range(self) -> Self:
        if self.id < 0:
            raise EsplanError("id must be greater than or equal to 0", at=("id",))
        if self.max <= 1:
            raise EsplanError("max must be greater than 1", at=("max",))
        if self.id >= self.max:
            raise EsplanError("max must be greater than id", at=("max",))
        return self


def _hits_to_track(value: Any) -> Any:
    if isinstance(value, bool) or value in ("true", "false"):
        return INT_MAX if value in (True, "true") else TRACK_NO_HITS
    if isinstance(value, int) and value < TRACK_NO_HITS:
        raise EsplanError(f"[track_total_hits] parameter must be positive or equals to -1, got {value}")
    return value


class SearchRequest(HitOptions):
    """`"size" in model_fields_set` tells a given value from a default, and so for every key."""

    unsupported_keys = frozenset({"rank", "sub_searches", "ext", "project_routing"})
    unknown_key = (PARSING, "Unknown key for a {token} in [{key}].")

    query: AnyQuery | None = None
    post_filter: AnyQuery | None = None
    knn: OneOrMany[KnnSection] = ()
    retriever: Retriever | None = None
    aggs: Annotated[Aggregations | None, Field(validation_alias=AliasChoices("aggs", "aggregations"))] = None
    suggest: Suggest | None = None

    size: Count = 10
    search_after: Annotated[tuple[Scalar | None, ...], Field(min_length=1)] | None = None
    collapse: Collapse | None = None
    rescore: OneOrMany[Rescore] = ()
    min_score: Number | None = None
    indices_boost: tuple[Annotated[dict[str, Boost], Field(min_length=1, max_length=1)], ...] = ()
    track_total_hits: Annotated[
        Integer, BeforeValidator(_hits_to_track, json_schema_input_type=bool | int)
    ] = DEFAULT_TRACKED_HITS
    """The count up to which the total is exact: INT_MAX for true, TRACK_NO_HITS for false."""
    terminate_after: Count = 0
    timeout: str | None = None

    pit: PointInTime | None = None
    slice: Slice | None = None
    runtime_mappings: dict[str, dict[str, Any] | None] | None = None
    profile: Flag = False
    stats: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _retriever_stands_alone(self) -> Self:
        if self.retriever and (others := [key for key in _NOT_WITH_RETRIEVER if getattr(self, key)]):
            reason = f"cannot specify [retriever] and [{', '.join(others)}]"
            help = f"move `{others[0]}` into a retriever"
            raise invalid_request(reason, at=(others[0],), help=help)
        return self


def parse_request(json: Any) -> SearchRequest:
    """The model of a search body, or `Faults` that lists everything wrong with its shape."""
    return parse(SearchRequest, json, name="search")


def is_bare_query(json: Any) -> bool:
    """Whether it is what would stand under `query`, or a near miss of that."""
    if not isinstance(json, dict) or len(json) != 1 or json.keys() <= keys_of(SearchRequest):
        return False
    (key,) = json
    queries = query_models().keys() | UNSUPPORTED_QUERIES
    return key in queries or closest(key, queries | keys_of(SearchRequest)) in queries
