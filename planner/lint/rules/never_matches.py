"""A range that is empty, or a `bool` that excludes what it requires.

{"query": {"range": {"year": {"gte": 2024, "lte": 2020}}}}

{"query": {"range": {"year": {"gte": 2020, "lte": 2024}}}}
"""

from collections.abc import Iterator
from typing import Any

from esplan.grammar.queries.compound import BoolQuery
from esplan.grammar.queries.terms import RangeQuery
from esplan.planner.lint.rule import Finding, Rule
from esplan.planner.lint.sites import Site
from esplan.planner.lint.values import bounds_of
from esplan.planner.rewrite import rewrite
from esplan.planner.tree import Bool, MatchAll, MatchNone, Query, Range

rule = Rule(__name__, "wrong")


@rule.on(RangeQuery)
def empty_range(model: RangeQuery, site: Site) -> Iterator[Finding]:
    bounds = bounds_of(model)
    tree = site.tree
    if site.field is None:
        numbers = [value for value in bounds.values() if isinstance(value, int | float)]
        tree = Range("", numbers[0], numbers[1], "gte" in bounds, "lte" in bounds) if numbers[1:] else None
    # A range between a date and `now` may only be empty for the time being.
    if _is_empty(tree) and sum(str(value).startswith("now") for value in bounds.values()) != 1:
        written = " and ".join(f"`{key}` {value}" for key, value in bounds.items())
        yield Finding(f"no value of `{model.field}` is {written}", "check the order of the bounds", site.at)


@rule.on(BoolQuery)
def contradiction(model: BoolQuery, site: Site) -> Iterator[Finding]:
    if not isinstance(site.tree, Bool) or not model.must_not or not site.whole:
        return
    required = model.must + model.filter or (model.should if len(model.should) == 1 else ())
    implied = {part for clause in required for part in _implied_by(site.tree_of(clause))}
    for i, (clause, tree) in enumerate(zip(model.must_not, site.tree.must_not, strict=True)):
        excluded = rewrite(tree, needs_scores=False)[0]
        if isinstance(excluded, MatchAll) or excluded in implied or clause in required:
            fact = "this excludes every document that the `bool` requires, so nothing matches"
            yield Finding(fact, "remove one of the two clauses", site.place("must_not", i))


def _implied_by(tree: Query | None) -> tuple[Query, ...]:
    if tree is None or isinstance(tree := rewrite(tree, needs_scores=False)[0], MatchNone):
        return ()
    return (tree, *tree.filter) if isinstance(tree, Bool) else (tree,)


def _is_empty(tree: Query | None) -> bool:
    if not isinstance(tree, Range) or tree.low is None or tree.high is None:
        return isinstance(tree, MatchNone)
    low: Any = tree.low
    return bool(low > tree.high or (low == tree.high and not (tree.include_low and tree.include_high)))
