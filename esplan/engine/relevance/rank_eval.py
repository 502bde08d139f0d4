"""`_rank_eval`: running rated searches, and scoring their hits."""

from collections.abc import Sequence

from esplan.engine.node import Engine
from esplan.engine.relevance.metrics import measure
from esplan.engine.scripts import render_template
from esplan.engine.search.api import search
from esplan.engine.search.options import SearchOptions
from esplan.engine.targets import Target
from esplan.grammar.faults import parse
from esplan.grammar.rank_eval import RankEvaluation, RatedRequest
from esplan.grammar.request import parse_request
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json

_NEEDLESS = {
    "aggs": "aggregations",
    "highlight": "a highlighter section",
    "suggest": "a suggest section",
}


def rank_eval(engine: Engine, targets: Sequence[Target], body: Json, options: SearchOptions) -> Json:
    evaluation = parse(RankEvaluation, body, name="rank_eval")
    (name,) = [key for key, metric in evaluation.metric if metric]
    metric, details, failures = evaluation.metric.chosen, Json(), Json()
    for rated, search_body in [(rated, _body_of(engine, evaluation, rated)) for rated in evaluation.requests]:
        shown = {"size": metric.k, "_source": list(rated.summary_fields) or False}
        try:
            hits = search(engine, targets, search_body | shown, options)["hits"]["hits"]
        except EsplanError as error:
            failures[rated.id] = {"error": error.body()["error"]}
            continue
        known = {(each.index, each.id): each.rating for each in rated.ratings}
        found = [known.get((hit["_index"], hit.get("_id"))) for hit in hits]
        score, figures = measure(metric, found, [*known.values()])
        details[rated.id] = {
            "metric_score": score,
            **_rated_hits(hits, found),
            "metric_details": {name: figures},
        }
    scores = [each["metric_score"] for each in details.values()]
    return {
        "metric_score": sum(scores) / len(scores) if scores else "NaN",
        "details": details,
        "failures": failures,
    }


def _body_of(engine: Engine, evaluation: RankEvaluation, rated: RatedRequest) -> Json:
    body = rated.request
    if body is None:
        template = next(
            (each.template for each in evaluation.templates if each.id == rated.template_id), None
        )
        if template is None:
            raise EsplanError(f"Cannot find the template [{rated.template_id}] of the request [{rated.id}]")
        body = render_template(engine, template | {"params": rated.params})
    request = parse_request(body)
    for key, what in _NEEDLESS.items():
        if getattr(request, key):
            raise EsplanError(f"Query in rated requests should not contain {what}.")
    for key in ("explain", "profile"):
        if getattr(request, key):
            raise EsplanError(f"Query in rated requests should not use {key}.")
    return body


def _rated_hits(hits: list[Json], ratings: list[int | None]) -> Json:
    pairs = list(zip(hits, ratings, strict=True))
    return {
        "unrated_docs": [
            {"_index": hit["_index"], "_id": hit.get("_id")} for hit, rating in pairs if rating is None
        ],
        "hits": [{"hit": hit, "rating": rating} for hit, rating in pairs],
    }
