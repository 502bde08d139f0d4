"""A filter beside a `knn` search, and not in it.

The `k` neighbours are chosen first. A filter outside then drops some of them, so fewer come back; and
the request's `query` does not filter a top-level `knn` at all.

    {"query": {"bool": {"must": {"knn": {"field": "embedding", "query_vector": [0.1, 0.9, 0.4]}},
                        "filter": {"term": {"year": 2024}}}}}

    {"query": {"knn": {"field": "embedding", "query_vector": [0.1, 0.9, 0.4],
                       "filter": {"term": {"year": 2024}}}}}
"""

from collections.abc import Iterator

from esplan.grammar.queries.compound import BoolQuery
from esplan.grammar.queries.vectors import KnnQuery
from esplan.grammar.request import KnnSection
from esplan.planner.lint.rule import Finding, Rule
from esplan.planner.lint.sites import Site

rule = Rule(__name__, "wrong")

_DROPS = "applies after the neighbours are chosen, so fewer than `k` may come back"
_HELP = "put the condition in the `filter` of `knn`"


@rule.on(KnnQuery, KnnSection)
def check(model: KnnQuery | KnnSection, site: Site) -> Iterator[Finding]:
    if model.filter:
        return
    for above in site.ancestors():
        if isinstance(above.model, BoolQuery) and (above.model.filter or above.model.must_not):
            key = "filter" if above.model.filter else "must_not"
            yield Finding(f"this `{key}` {_DROPS}", _HELP, above.place(key))
    if site.request.post_filter:
        yield Finding(f"`post_filter` {_DROPS}", _HELP, ("post_filter",))
    query = site.request.query
    if isinstance(model, KnnSection) and isinstance(query, BoolQuery) and query.filter:
        fact = "this filter does not apply to `knn`, whose neighbours are added to the query's hits"
        yield Finding(fact, _HELP, ("query", "bool", "filter"))
