"""A `minimum_should_match` above the number of optional clauses.

It is not cut down to their number, so nothing matches.

    {"query": {"match": {"title": {"query": "shard routing", "minimum_should_match": 3}}}}

    {"query": {"match": {"title": {"query": "shard routing", "minimum_should_match": "75%"}}}}
"""

from collections.abc import Iterator

from esplan.grammar.queries.compound import BoolQuery
from esplan.grammar.queries.fulltext import SyntaxOptions, TermsOptions
from esplan.planner.lint.rule import Finding, Rule
from esplan.planner.lint.sites import Site
from esplan.planner.tree import Bool, Boost, DisMax, Query

rule = Rule(__name__, "wrong")


@rule.on(BoolQuery, TermsOptions, SyntaxOptions)
def check(model: BoolQuery | TermsOptions | SyntaxOptions, site: Site) -> Iterator[Finding]:
    if model.minimum_should_match is None or not site.whole:
        return
    choices = site.tree.queries if isinstance(site.tree, DisMax) else (site.tree,)
    if all(unmet := [_unmet(choice) for choice in choices]) and (tree := unmet[0]):
        what = "`should` clauses" if isinstance(model, BoolQuery) else "optional terms"
        fact = f"this asks for {tree.min_should_match} of {len(tree.should)} {what}, so nothing matches"
        yield Finding(fact, 'lower it, or give a share such as "75%"', site.place("minimum_should_match"))


def _unmet(tree: Query | None) -> Bool | None:
    if isinstance(tree, Boost):
        return _unmet(tree.query)
    return tree if isinstance(tree, Bool) and tree.min_should_match > len(tree.should) else None
