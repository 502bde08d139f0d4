"""Which filters are worth keeping as bitsets. The numbers of uses are Lucene's."""

from esplan.planner import tree
from esplan.planner.queries.fuzzy import Fuzzy
from esplan.planner.queries.geo import GeoShape
from esplan.planner.queries.patterns import MultiTerm
from esplan.planner.tree import Query

FEW_TERMS = 4  # The kernel combines so many about as quickly as the cache answers.

_CHEAP = (tree.Term, tree.Exists, tree.MatchAll, tree.MatchNone)
_COSTLY = (tree.Range, tree.ValueSet, tree.TermSet, tree.Ids, MultiTerm, GeoShape)
_COMPOUND = (tree.Bool, tree.DisMax)
_STABLE = (*_CHEAP, *_COSTLY, *_COMPOUND, tree.Phrase, tree.Synonyms, tree.ConstantScore, tree.Boost)


def uses_before_caching(filter: Query) -> int | None:
    """The recent use from which a filter is kept, or None if the index is as quick as the cache."""
    if isinstance(filter, _CHEAP) or _is_few_terms(filter):
        return None
    return 2 if isinstance(filter, _COSTLY) else 4 if isinstance(filter, _COMPOUND) else 5


def _is_few_terms(filter: Query) -> bool:
    clauses = filter.children() if type(filter) is tree.Bool else ()
    return len(clauses) <= FEW_TERMS and set(map(type, clauses)) == {tree.Term}


def depends_on_segment_alone(node: Query) -> bool:
    """Not on scripts, deletions or other segments. A filter of such nodes keeps its matches for good."""
    return isinstance(node, _STABLE) and not _picks_terms(node)


def _picks_terms(node: Query) -> bool:
    """These choose among the terms of the whole shard."""
    return isinstance(node, Fuzzy) or (isinstance(node, MultiTerm) and "top_terms" in str(node.rewrite))
