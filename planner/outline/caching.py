"""A query's filters, and what the filter cache does with each."""

from collections.abc import Iterator

from esplan.planner import tree
from esplan.planner.tree import CHILD_ATTRIBUTES, Query


def filters_of(query: Query, scored: bool) -> Iterator[Query]:
    """The largest clauses whose scores are not needed, and a top-level conjunction's parts."""
    if not scored and not (isinstance(query, tree.Bool) and (query.filter or query.must_not)):
        yield query
        return
    for name in CHILD_ATTRIBUTES[type(query)]:
        held = getattr(query, name)
        for child in held if isinstance(held, tuple) else (held,):
            if isinstance(child, Query):
                yield from filters_of(
                    child, name in query.always_scored or (scored and name not in query.unscored)
                )


def cache_verdict(filter: Query, *, fleeting: bool) -> tuple[bool, str]:
    """A `fleeting` filter is another one a millisecond later."""
    if fleeting:
        return False, "`now` is not rounded, so it is never the same twice"
    from esplan.planner.cache_policy import depends_on_segment_alone, uses_before_caching

    if not all(map(depends_on_segment_alone, filter.walk())):
        return False, "its matches depend on a script, or on more than one segment"
    uses = uses_before_caching(filter)
    if uses is None:
        return (False, "the index is as quick as the cache")
    return (True, f"kept after {uses} uses")
