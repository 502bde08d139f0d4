"""A page that starts a thousand hits or more into the results.

Each shard ranks all the hits up to the page's end, for every page, and at 10,000 the request is refused.

    {"from": 5000, "size": 20, "sort": ["year", "isbn"]}

    {"search_after": [2024, "9780000000002"], "size": 20, "sort": ["year", "isbn"]}
"""

from collections.abc import Iterator

from esplan.grammar.request import SearchRequest
from esplan.planner.lint.rule import Finding, Rule
from esplan.planner.lint.sites import Site

rule = Rule(__name__, "slow")

DEEP = 1000


@rule.on(SearchRequest)
def check(request: SearchRequest, site: Site) -> Iterator[Finding]:
    if request.from_ >= DEEP:
        fact = f"each shard ranks {request.from_ + request.size} hits to return {request.size}"
        yield Finding(fact, "page with `search_after`", site.place("from"))
