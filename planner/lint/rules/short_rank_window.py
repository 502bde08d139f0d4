"""A page that ends past a retriever's `rank_window_size`.

Only that many hits are ranked, and it defaults to 10, so later pages come back short or empty.

    {"from": 10, "size": 10, "retriever": {"rrf": {"retrievers": [
        {"standard": {"query": {"match": {"title": "routing"}}}},
        {"standard": {"query": {"match": {"summary": "routing"}}}}]}}}

    {"from": 10, "size": 10, "retriever": {"rrf": {"rank_window_size": 100, "retrievers": [
        {"standard": {"query": {"match": {"title": "routing"}}}},
        {"standard": {"query": {"match": {"summary": "routing"}}}}]}}}
"""

from collections.abc import Iterator

from esplan.grammar.retrievers import CompoundRetriever
from esplan.planner.lint.rule import Finding, Rule
from esplan.planner.lint.sites import Site

rule = Rule(__name__, "wrong")


@rule.on(CompoundRetriever)
def check(model: CompoundRetriever, site: Site) -> Iterator[Finding]:
    request, window = site.request, model.rank_window_size
    end = request.from_ + request.size
    if request.retriever and request.retriever.chosen is model and request.from_ and end > window:
        fact = f"the page ends at hit {end}, but only {window} hits are ranked"
        help = f"set `rank_window_size` to {end} or more, the same for every page"
        yield Finding(fact, help, site.place("rank_window_size"))
