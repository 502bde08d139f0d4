"""`now` with no rounding in a filter.

The filter is another one every millisecond, so it never comes from the cache and pushes others out.

    {"query": {"bool": {"filter": {"range": {"published": {"gte": "now-1h"}}}}}}

    {"query": {"bool": {"filter": {"range": {"published": {"gte": "now-1h/m"}}}}}}
"""

from collections.abc import Iterator

from esplan.grammar.queries.terms import RangeQuery
from esplan.planner.lint.rule import Finding, Rule
from esplan.planner.lint.sites import Site
from esplan.planner.lint.values import bounds_of

rule = Rule(__name__, "slow")


@rule.on(RangeQuery)
def check(model: RangeQuery, site: Site) -> Iterator[Finding]:
    if site.scored or (site.field and site.field.kind not in ("date", "range")):
        return
    for key, value in bounds_of(model).items():
        if isinstance(value, str) and value.startswith("now") and "/" not in value:
            fact = f"`{value}` changes every millisecond, so this filter is never found in the cache"
            yield Finding(fact, f"round it, as in `{value}/m`", site.place(key))
