"""The choices of a search that do not stand in its body."""

from typing import NamedTuple


class SearchOptions(NamedTuple):
    search_type: str | None = None
    scroll: int | None = None
    """How long to keep the search for its next page, in milliseconds."""
    routing: frozenset[str] | None = None
    preference: str | None = None
    request_cache: bool | None = None
    typed_keys: bool = False
    total_as_int: bool = False
    allow_partial_results: bool | None = None
    named_query_scores: bool = False
    pre_filter_shard_size: int | None = None


DEFAULT_OPTIONS = SearchOptions()
