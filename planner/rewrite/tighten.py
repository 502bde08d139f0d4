"""A Bool is restated in the form that shows the planner most."""

from esplan.planner.tree import Bool, Boost, ConstantScore, MatchAll, Query, boosted


def tighten(node: Bool, scored: bool) -> Query:
    """Optional clauses that must all match are required. Filters beside `match_all` score a constant."""
    if node.should and node.min_should_match == len(node.should):
        return Bool(node.must + node.should, node.filter, (), node.must_not)
    if len(node.must) == 1 and node.filter:
        must = node.must[0]
        query, boost = (must.query, must.boost) if isinstance(must, Boost) else (must, 1.0)
        if isinstance(query, MatchAll):
            constant = boosted(ConstantScore(Bool(filter=node.filter, must_not=node.must_not)), boost)
            return Bool(must=(constant,), should=node.should, min_should_match=node.min_should_match)
    return node
