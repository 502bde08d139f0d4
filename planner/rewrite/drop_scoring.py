"""Where no score is needed, whatever only shapes a score can go."""

from esplan.planner.tree import Bool, Boost, Boosting, ConstantScore, DisMax, Query


def drop_scoring(node: Boost | ConstantScore | DisMax | Boosting, scored: bool) -> Query:
    """Each of these matches just what its children, or its positive child, match."""
    if scored:
        return node
    if isinstance(node, DisMax):
        return Bool(should=node.queries)
    return node.positive if isinstance(node, Boosting) else node.query


def drop_bool_scoring(node: Bool, scored: bool) -> Query:
    """`must` is then a filter, and optional clauses beside a required one decide nothing."""
    if scored:
        return node
    required = node.must + node.filter
    should = () if required and not node.min_should_match else node.should
    if not node.must and should == node.should:
        return node
    return Bool((), required, should, node.must_not, node.min_should_match)
