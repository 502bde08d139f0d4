"""A combination of one clause is that clause."""

from esplan.planner.tree import Bool, Boost, ConstantScore, DisMax, Query


def unwrap_bool(node: Bool, scored: bool) -> Query:
    """A lone filter keeps its score of zero."""
    clauses = node.children()
    if len(clauses) != 1 or node.must_not or node.min_should_match > len(node.should):
        return node
    return Boost(ConstantScore(clauses[0]), 0.0) if node.filter and scored else clauses[0]


def unwrap_dis_max(node: DisMax, scored: bool) -> Query:
    """Also, the best score plus all of the others is a plain sum."""
    if len(node.queries) == 1:
        return node.queries[0]
    return Bool(should=node.queries) if node.tie_breaker == 1.0 else node
