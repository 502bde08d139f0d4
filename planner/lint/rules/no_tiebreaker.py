"""`search_after` on a sort that leaves ties.

A page starts after the last hit's sort values, so the other hits with the same values are skipped. A
point in time breaks ties by itself. Without one, the rule trusts a last key that is named like an
identifier, or that is a keyword or a whole number and not the only key.

    {"sort": [{"published": "desc"}], "search_after": [1704067200000]}

    {"sort": [{"published": "desc"}, "isbn"], "search_after": [1704067200000, "9780000000002"]}
"""

import re
from collections.abc import Iterator

from esplan.grammar.request import SearchRequest
from esplan.grammar.sort import FieldSort
from esplan.planner.lint.rule import Finding, Rule
from esplan.planner.lint.sites import Site
from esplan.planner.lint.values import WHOLE_NUMBERS

rule = Rule(__name__, "wrong")

_IDENTIFIER = re.compile(r"(?i:(^|[._])(id|uuid|key|seq|sku|doc|seq_no)|[a-z](?-i:Id))(\.\w+)?$")


@rule.on(SearchRequest)
def check(request: SearchRequest, site: Site) -> Iterator[Finding]:
    if request.search_after and request.sort and not request.pit and not _may_be_unique(request, site):
        fact = "hits with the same sort values as the last one of a page are skipped"
        yield Finding(
            fact, "end `sort` with a unique field, or use a point in time", site.place("search_after")
        )


def _may_be_unique(request: SearchRequest, site: Site) -> bool:
    if any(isinstance(key, FieldSort) and _IDENTIFIER.search(key.field) for key in request.sort):
        return True
    last = request.sort[-1]
    if len(request.sort) == 1 or not isinstance(last, FieldSort) or last.field == "_score":
        return False
    field = site.mapping.field(last.field)
    return field is None or field.kind == "keyword" or field.type in WHOLE_NUMBERS
