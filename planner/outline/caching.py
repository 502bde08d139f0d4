"""Which filters Elasticsearch's query cache keeps, by Lucene's usage-tracking policy."""

from collections.abc import Iterator

from esplan.planner import tree
from esplan.planner.tree import CHILD_ATTRIBUTES, Query

_CHEAP = (tree.Term, tree.Exists, tree.MatchAll, tree.MatchNone)
_COSTLY = (tree.Range, tree.ValueSet, tree.TermSet, tree.Ids)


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
    if any(hasattr(node, "script") for node in filter.walk()):
        return False, "a script is run afresh each time"
    if isinstance(filter, _CHEAP):
        return False, "the index is as quick as the cache"
    if isinstance(filter, _COSTLY) or hasattr(filter, "rewrite"):
        return True, "costly to build, so kept from its second use"
    return True, f"kept from its {'fourth' if isinstance(filter, tree.Bool | tree.DisMax) else 'fifth'} use"
