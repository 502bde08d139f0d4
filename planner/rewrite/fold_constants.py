"""A clause that matches everything or nothing decides its parent, or drops out of it."""

from dataclasses import replace

from esplan.planner.tree import Bool, Boost, ConstantScore, DisMax, MatchAll, MatchNone, Query

_CONSTANTS = frozenset({MatchAll, MatchNone})


def fold_constants(node: Bool, scored: bool) -> Query:
    if not (node.must or node.filter or node.should):
        return MatchNone("pure negative BooleanQuery" if node.must_not else "empty BooleanQuery")
    if node.min_should_match > len(node.should):
        return MatchNone("SHOULD clause count less than minimumNumberShouldMatch")
    if _CONSTANTS.isdisjoint(map(type, node.children())):
        return node
    for clause in node.must + node.filter:
        if isinstance(clause, MatchNone):
            return clause
    if MatchAll() in node.must_not:
        return MatchNone("MUST_NOT clause is MatchAllDocsQuery")
    # Without its last required clause, a Bool would start to require a `should`.
    filters = _without(MatchAll, node.filter) or (() if node.must else node.filter[:1])
    folded = replace(
        node,
        filter=filters,
        should=_without(MatchNone, node.should),
        must_not=_without(MatchNone, node.must_not),
    )
    return node if folded == node else folded


def fold_empty_choices(node: DisMax, scored: bool) -> Query:
    queries = _without(MatchNone, node.queries)
    if not queries:
        return MatchNone("empty DisjunctionMaxQuery")
    return node if len(queries) == len(node.queries) else DisMax(queries, node.tie_breaker)


def fold_empty_child(node: Boost | ConstantScore, scored: bool) -> Query:
    return node.query if isinstance(node.query, MatchNone) else node


def _without(constant: type[Query], clauses: tuple[Query, ...]) -> tuple[Query, ...]:
    return tuple(clause for clause in clauses if not isinstance(clause, constant))
