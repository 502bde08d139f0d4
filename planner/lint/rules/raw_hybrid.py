"""BM25 added as it is to a vector score.

A vector score lies between 0 and 1 and BM25 has no upper bound, so the text decides the order, by an
amount that varies from query to query. A boost on either side is taken as a deliberate weighting.

    {"query": {"match": {"title": "routing"}},
     "knn": {"field": "embedding", "query_vector": [0.1, 0.9, 0.4], "k": 10}}

    {"retriever": {"rrf": {"retrievers": [
        {"standard": {"query": {"match": {"title": "routing"}}}},
        {"knn": {"field": "embedding", "query_vector": [0.1, 0.9, 0.4], "k": 10, "num_candidates": 50}}]}}}
"""

from collections.abc import Iterator

from esplan.grammar.queries import QueryModel
from esplan.grammar.queries.compound import BoolQuery
from esplan.grammar.queries.fulltext import TextOptions
from esplan.grammar.queries.vectors import KnnQuery
from esplan.grammar.request import KnnSection
from esplan.grammar.retrievers import LinearRetriever
from esplan.planner.lint.rule import Finding, Rule
from esplan.planner.lint.sites import Site

rule = Rule(__name__, "wrong")

_FACT = "a vector score of at most 1 is added to BM25, which has no bound and outweighs it"


@rule.on(KnnSection, KnnQuery)
def summed(model: KnnSection | KnnQuery, site: Site) -> Iterator[Finding]:
    beside = site.request.query if isinstance(model, KnnSection) else site.parent and site.parent.model
    if site.scored and model.boost == 1 and isinstance(beside, QueryModel) and _adds_bm25(beside):
        yield Finding(_FACT, "fuse them with the `rrf` retriever, or with `linear` and a normalizer", site.at)


@rule.on(LinearRetriever)
def not_normalized(model: LinearRetriever, site: Site) -> Iterator[Finding]:
    raw = [child.retriever for child in model.retrievers if not (child.normalizer or model.normalizer)]
    texts = [child.standard.query for child in raw if child.standard and child.standard.query]
    weighted = any(child.weight != 1 for child in model.retrievers)
    if any(map(_adds_bm25, texts)) and any(c.retriever.knn for c in model.retrievers) and not weighted:
        yield Finding(_FACT, 'set "normalizer": "minmax"', site.at)


def _adds_bm25(query: QueryModel) -> bool:
    if query.boost != 1:
        return False
    if isinstance(query, BoolQuery):
        return any(map(_adds_bm25, query.must + query.should))
    return isinstance(query, TextOptions)
