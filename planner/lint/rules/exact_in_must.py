"""An exact condition in `must`.

It gives every hit about the same score, and only in `filter` can it be cached. Moving it lowers the
scores, so `--fix` does that only where no score is used.

    {"query": {"bool": {"must": [{"match": {"title": "routing"}}, {"term": {"year": 2024}}]}}}

    {"query": {"bool": {"must": {"match": {"title": "routing"}}, "filter": {"term": {"year": 2024}}}}}
"""

from collections.abc import Iterator

from esplan.grammar.diagnostics import Rename
from esplan.grammar.queries import QueryModel
from esplan.grammar.queries.compound import BoolQuery
from esplan.grammar.request import SearchRequest
from esplan.planner.lint.rule import Finding, Rule
from esplan.planner.lint.sites import Site

rule = Rule(__name__, "slow")

_EXACT = ("term", "terms", "range", "exists", "ids", "geo_distance", "geo_bounding_box")
_LEAVE_SCORES_UNUSED = {"query", "sort", "size", "from_", "source", "search_after", "track_total_hits"}


@rule.on(BoolQuery)
def check(model: BoolQuery, site: Site) -> Iterator[Finding]:
    exact = [i for i, clause in enumerate(model.must) if _is_exact(clause, site)]
    if not exact or not site.scored:
        return
    if len(exact) == len(model.must) and site.whole:
        safe = "filter" not in model.model_fields_set and _scores_unused(site)
        fact = "`must` holds only exact conditions, which are scored and never cached there"
        yield Finding(fact, "use `filter`", site.place("must"), fix=Rename("filter") if safe else None)
        return
    for i in exact:
        kind = model.must[i].kind
        fact = f"this `{kind}` is an exact condition, but in `must` it is scored and never cached"
        yield Finding(fact, "move it to `filter`", site.place("must", i, kind))


def _is_exact(clause: QueryModel, site: Site) -> bool:
    field = site.mapping.field(getattr(clause, "field", ""))
    on_text = clause.kind == "term" and field is not None and field.kind == "text"
    return clause.kind in _EXACT and clause.boost == 1 and not on_text


def _scores_unused(site: Site) -> bool:
    request = site.request
    only_bools = all(isinstance(above.model, BoolQuery | SearchRequest) for above in site.ancestors())
    by_fields = request.sort and all(getattr(key, "field", "_score") != "_score" for key in request.sort)
    plain = request.model_fields_set <= _LEAVE_SCORES_UNUSED
    return only_bools and plain and bool(by_fields or request.size == 0)
