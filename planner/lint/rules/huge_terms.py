"""A `terms` aggregation that asks for more than a thousand buckets.

They are all built and sent at once, and whatever lies past `size` is still left out.

    {"size": 0, "aggs": {"books": {"terms": {"field": "isbn", "size": 50000}}}}

    {"size": 0, "aggs": {"books": {"composite": {"sources": [{"isbn": {"terms": {"field": "isbn"}}}]}}}}
"""

from collections.abc import Iterator

from esplan.grammar.aggregations.base import AggregationModel
from esplan.planner.lint.rule import Finding, Rule
from esplan.planner.lint.sites import Site

rule = Rule(__name__, "slow")

HUGE = 1000


@rule.on(AggregationModel)
def check(model: AggregationModel, site: Site) -> Iterator[Finding]:
    if model.kind in ("terms", "multi_terms") and (size := getattr(model, "size", 0)) > HUGE:
        fact = f"up to {size} buckets are built and sent at once"
        yield Finding(fact, "page through all of them with a `composite` aggregation", site.place("size"))
