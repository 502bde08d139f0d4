"""A `num_candidates` close to `k`.

The graph search keeps only that many candidates, so with none to spare it misses near neighbours. The
default is one and a half times `k`.

    {"knn": {"field": "embedding", "query_vector": [0.1, 0.9, 0.4], "k": 10, "num_candidates": 10}}

    {"knn": {"field": "embedding", "query_vector": [0.1, 0.9, 0.4], "k": 10, "num_candidates": 100}}
"""

from collections.abc import Iterator

from esplan.grammar.queries.vectors import MAX_CANDIDATES, KnnOptions
from esplan.planner.lint.rule import Finding, Rule
from esplan.planner.lint.sites import Site

rule = Rule(__name__, "wrong")


@rule.on(KnnOptions)
def check(model: KnnOptions, site: Site) -> Iterator[Finding]:
    k, candidates = model.k or site.request.size, model.num_candidates
    if candidates is not None and candidates < min(1.5 * k, MAX_CANDIDATES):
        fact = f"{candidates} candidates for {k} neighbours leave the search little room, which lowers recall"
        yield Finding(fact, f"try {min(5 * k, MAX_CANDIDATES)}", site.place("num_candidates"))
