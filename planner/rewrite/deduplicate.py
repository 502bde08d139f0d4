"""A clause that stands twice in one Bool is run once."""

from esplan.planner.tree import BlendedTerm, Bool, Boost, MatchNone, Query, boosted


def deduplicate(node: Bool, scored: bool) -> Query:
    """Equal scoring clauses add their boosts. Optional ones stay apart if they are counted."""
    clauses = node.children()
    if len(set(map(_identity, clauses))) == len(clauses):
        return node
    must = _with_summed_boosts(node.must)
    required = {*must, *node.filter}
    if not required.isdisjoint(node.must_not):
        return MatchNone("FILTER or MUST clause also in MUST_NOT")
    filters = tuple(dict.fromkeys(clause for clause in node.filter if clause not in must))
    should = _with_summed_boosts(node.should) if node.min_should_match <= 1 else node.should
    fewer = Bool(must, filters, should, tuple(dict.fromkeys(node.must_not)), node.min_should_match)
    return fewer if len(fewer.children()) < len(clauses) else node


def _identity(clause: Query) -> Query:
    """As in Lucene, a term is the same whatever its statistics. Here, those of its first clause count."""
    query = clause.query if type(clause) is Boost else clause
    return query.term if type(query) is BlendedTerm else query


def _with_summed_boosts(clauses: tuple[Query, ...]) -> tuple[Query, ...]:
    merged: dict[Query, tuple[Query, float]] = {}
    for clause in clauses:
        query, boost = (clause.query, clause.boost) if isinstance(clause, Boost) else (clause, 1.0)
        first, total = merged.get(_identity(clause), (query, 0.0))
        merged[_identity(clause)] = first, total + boost
    return tuple(boosted(query, boost) for query, boost in merged.values())
