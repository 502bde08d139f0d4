"""Running a compiled form on esplan's own executor."""

from esplan.engine.node import Engine
from esplan.engine.search import coordinator
from esplan.engine.search.fleet import Fleet
from esplan.engine.search.options import DEFAULT_OPTIONS
from esplan.engine.search.views import views_of
from esplan.grammar.request import parse_request
from esplan.planner.form import CompiledForm
from esplan.planner.request import CompiledSearch
from esplan.runtime.json import Json, plain


def run_form(engine: Engine, index: str, form: CompiledForm) -> Json:
    """Elasticsearch's response. The form must have been compiled for the mapping of this index."""

    def filled(shown: CompiledSearch) -> CompiledSearch:
        return shown._replace(
            query=form.query,
            post_filter=form.post_filter,
            sort=form.sort,
            after=form.search_after,
            start=form.start,
            size=form.size,
            count_up_to=form.count_up_to,
            track_scores=form.track_scores,
            min_score=form.min_score,
            aggregations=form.aggregations,
        )

    engine.read_target(index)  # It refuses a name that stands for several indices.
    options = DEFAULT_OPTIONS._replace(request_cache=False)
    fleet = Fleet(engine, views_of(engine.resolve(index), options), False, False)
    fleet.compile(parse_request(form.shown()), None, engine.clock.millis())
    return plain(coordinator.run(fleet.running(filled), options, {}).response)
