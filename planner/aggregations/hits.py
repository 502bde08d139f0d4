"""Aggregations that pick a bucket's best documents."""

from dataclasses import dataclass, field, replace
from typing import ClassVar

from esplan.grammar.aggregations import hits as models
from esplan.planner.aggregations.compiler import Site, compiles
from esplan.planner.aggregations.sources import SCALARS, Source, compile_source
from esplan.planner.aggregations.tree import Metric
from esplan.planner.fetch import FetchPlan, compile_fetch
from esplan.planner.sort import ByScore, Sort, compile_sort
from esplan.planner.tree import Query
from esplan.runtime.errors import EsplanError, JsonPath

_FIRST_HIT = ("hits", "hits", 0)


@dataclass(frozen=True, slots=True, kw_only=True)
class TopHits(Metric):
    sortable: ClassVar[bool] = False

    sort: Sort
    skip: int
    size: int
    fetch: FetchPlan = field(compare=False)
    named: tuple[tuple[str, Query], ...] = ()
    track_scores: bool = False
    explain: bool = False

    @property
    def shows_scores(self) -> bool:
        """Unlike a search, not for a sort that merely has the score among its keys."""
        return self.track_scores or not self.sort

    @property
    def outputs(self) -> dict[str, JsonPath]:
        return {"_score": (*_FIRST_HIT, "_score"), "_sort": (*_FIRST_HIT, "sort", 0)}

    def output_for(self, key: str | None) -> str | None:
        if self.size != 1:
            raise EsplanError(
                f"property paths for top_hits [{self.name}] require configuring it with size to 1"
            )
        return key if key in self.outputs or (key or "").startswith("_source.") else None

    def place_of(self, output: str) -> JsonPath:
        return self.outputs.get(output) or (*_FIRST_HIT, *output.split(".", 1))


@dataclass(frozen=True, slots=True, kw_only=True)
class TopMetrics(Metric):
    """The value of each of `sources`, named by `fields`, in the first documents under a sort of one key."""

    sort: Sort
    size: int
    fields: tuple[str, ...]
    sources: tuple[Source, ...]

    @property
    def outputs(self) -> dict[str, JsonPath]:
        numbers = (
            name
            for name, source in zip(self.fields, self.sources, strict=True)
            if source.kind not in ("keyword", "ip") or not source.mapped
        )
        return {name: ("top", 0, "metrics", name) for name in numbers}


@compiles(models.TopHitsModel)
def _top_hits(model: models.TopHitsModel, site: Site) -> Metric:
    limit, window = site.ctx.mapping.settings["max_inner_result_window"], model.from_ + model.size
    if model.size == 0:
        raise site.refusal(
            "numHits must be > 0; please use TotalHitCountCollector if you just need the total hit count",
            "size",
        )
    if window > limit:
        raise site.refusal(
            f"Top hits result window is too large, the top hits aggregator [{site.definition.name}]'s "
            f"from + size must be less than or equal to: [{limit}] but was [{window}]. This limit can be set "
            "by changing the [index.max_inner_result_window] index level setting.",
            "size",
        )
    query, fields = site.siblings.search
    fetch = compile_fetch(
        model if model.fields else model.model_copy(update={"fields": fields}), site.ctx, query
    )
    return TopHits(
        **site.naming,
        sort=compile_sort(model.sort, site.ctx),
        skip=model.from_,
        size=model.size,
        fetch=fetch if site.ctx.nested_path is None else replace(fetch, inner_hits={}),
        named=tuple(site.ctx.named.items()),
        track_scores=model.track_scores,
        explain=model.explain,
    )


@compiles(models.TopMetricsModel)
def _top_metrics(model: models.TopMetricsModel, site: Site) -> Metric:
    if len(model.sort) != 1:
        raise site.refusal("[sort] must contain exactly one sort", "sort")
    if model.size > (limit := site.ctx.mapping.settings["top_metrics_max_size"]):
        raise site.refusal(
            f"[top_metrics.size] must not be more than [{limit}] but was [{model.size}]. This limit can "
            "be set by changing the [index.top_metrics_max_size] index level setting.",
            "size",
        )
    sources = []
    for index, metric in enumerate(model.metrics):
        with site.ctx.inside("metrics", index):
            if metric.field is None or metric.script is not None:
                raise site.refusal("a metric of [top_metrics] takes a [field] and no [script]")
            sources.append(compile_source(metric, site, SCALARS))
    sort = compile_sort(model.sort, site.ctx) or (ByScore(True),)
    fields = tuple(str(each.field) for each in model.metrics)
    return TopMetrics(**site.naming, sort=sort, size=model.size, fields=fields, sources=tuple(sources))
