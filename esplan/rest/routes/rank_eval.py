"""Scoring searches against ratings."""

from esplan.rest.messages import INDICES_OPTIONS, Request
from esplan.rest.router import route
from esplan.rest.search_options import search_options
from esplan.runtime.json import Json


@route("GET POST", "/_rank_eval", "/{index}/_rank_eval", params=f"{INDICES_OPTIONS} search_type")
def rank_eval(request: Request) -> Json:
    from esplan.engine.relevance.rank_eval import rank_eval as evaluate

    return evaluate(request.engine, request.targets(), request.required_json(), search_options(request))
