"""Nested nodes of one kind become one, so that the executor sees all their clauses side by side."""

from typing import TypeGuard

from esplan.planner.tree import Bool, Boost, ConstantScore, Query, boosted


def flatten(node: Bool, scored: bool) -> Query:
    """Sums of sums are sums, and conjunctions of conjunctions are conjunctions."""
    if Bool not in map(type, node.children()):
        return node
    if node.min_should_match <= 1 and any(map(_is_disjunction, node.should)):
        return Bool(node.must, node.filter, _inlined(node.should), node.must_not, node.min_should_match)
    if any(map(_is_disjunction, node.must_not)):
        return Bool(node.must, node.filter, node.should, _inlined(node.must_not), node.min_should_match)
    if any(map(_is_conjunction, node.must + node.filter)):
        return _with_conjunctions_inlined(node)
    if not node.should and len(node.must) == 1 and _has_only_should(inner := node.must[0]):
        return Bool((), node.filter, inner.should, node.must_not, max(inner.min_should_match, 1))
    return node


def merge_boosts(node: Boost, scored: bool) -> Query:
    """Also, under a boost of zero no score needs working out."""
    if isinstance(node.query, Boost):
        return boosted(node.query.query, node.boost * node.query.boost)
    if node.boost == 0 and not isinstance(node.query, ConstantScore):
        return Boost(ConstantScore(node.query), 0.0)
    return node


def _has_only_should(query: Query) -> TypeGuard[Bool]:
    return isinstance(query, Bool) and not (query.must or query.filter or query.must_not)


def _is_disjunction(query: Query) -> TypeGuard[Bool]:
    return _has_only_should(query) and query.min_should_match <= 1


def _is_conjunction(query: Query) -> TypeGuard[Bool]:
    return (
        isinstance(query, Bool)
        and bool(query.must or query.filter)
        and not (query.should or query.min_should_match)
    )


def _inlined(clauses: tuple[Query, ...]) -> tuple[Query, ...]:
    return tuple(inner for c in clauses for inner in (c.should if _is_disjunction(c) else (c,)))


def _with_conjunctions_inlined(node: Bool) -> Bool:
    must: list[Query] = []
    filters: list[Query] = []
    must_not = list(node.must_not)
    for clauses, kept in ((node.must, must), (node.filter, filters)):
        for clause in clauses:
            if _is_conjunction(clause):
                kept += clause.must
                filters += clause.filter
                must_not += clause.must_not
            else:
                kept.append(clause)
    return Bool(tuple(must), tuple(filters), node.should, tuple(must_not), node.min_should_match)
