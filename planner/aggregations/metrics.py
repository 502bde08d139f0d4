"""Aggregations that turn documents into numbers."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

from esplan.grammar.aggregations import metrics as models
from esplan.grammar.aggregations.base import ValueOptions
from esplan.planner.aggregations.compiler import Site, compiles
from esplan.planner.aggregations.sources import ANY, POINTS, WORDS, Format, Source, compile_source
from esplan.planner.aggregations.tree import Metric
from esplan.runtime.errors import JsonPath
from esplan.schema.numbers import java_double

if TYPE_CHECKING:
    from esplan.planner.scripts.compiled import CompiledScript

STATS = ("count", "min", "max", "avg", "sum")
SPREADS = (
    "sum_of_squares",
    *(f"{name}{of}" for name in ("variance", "std_deviation") for of in ("", "_population", "_sampling")),
)
BOUNDS = tuple(f"{side}{of}" for of in ("", "_population", "_sampling") for side in ("upper", "lower"))
STATS_OUTPUTS: dict[str, JsonPath] = {name: (name,) for name in STATS}
EXTENDED_STATS_OUTPUTS: dict[str, JsonPath] = {
    **{name: (name,) for name in (*STATS, *SPREADS)},
    **{f"std_{name}": ("std_deviation_bounds", name) for name in BOUNDS},
}
BOXPLOT = ("min", "max", "q1", "q2", "q3", "lower", "upper")


@dataclass(frozen=True, slots=True, kw_only=True)
class ValueMetric(Metric):
    source: Source


@dataclass(frozen=True, slots=True, kw_only=True)
class Statistic(ValueMetric):
    """min, max, sum, avg, stats or extended_stats."""

    sigma: float = 2.0

    @property
    def outputs(self) -> dict[str, JsonPath]:
        if self.kind == "extended_stats":
            return EXTENDED_STATS_OUTPUTS
        return STATS_OUTPUTS if self.kind == "stats" else {"value": ("value",)}


@dataclass(frozen=True, slots=True, kw_only=True)
class ValueCount(ValueMetric):
    pass


@dataclass(frozen=True, slots=True, kw_only=True)
class Cardinality(ValueMetric):
    pass


@dataclass(frozen=True, slots=True, kw_only=True)
class WeightedAverage(ValueMetric):
    weight: Source


@dataclass(frozen=True, slots=True, kw_only=True)
class Percentiles(ValueMetric):
    """For percentile_ranks, `points` are values and not percents. `digits` is given for an HDR histogram."""

    points: tuple[float, ...]
    keyed: bool = True
    digits: int | None = None

    @property
    def result_type(self) -> str:
        return f"{'tdigest' if self.digits is None else 'hdr'}_{self.kind}"

    @property
    def outputs(self) -> dict[str, JsonPath]:
        return percentile_outputs(self.points, self.keyed)


def percentile_outputs(points: tuple[float, ...], keyed: bool) -> dict[str, JsonPath]:
    names = map(java_double, points)
    return {name: ("values", name) if keyed else ("values", i, "value") for i, name in enumerate(names)}


@dataclass(frozen=True, slots=True, kw_only=True)
class MedianAbsoluteDeviation(ValueMetric):
    pass


@dataclass(frozen=True, slots=True, kw_only=True)
class Boxplot(ValueMetric):
    @property
    def outputs(self) -> dict[str, JsonPath]:
        return {name: (name,) for name in BOXPLOT}


@dataclass(frozen=True, slots=True, kw_only=True)
class StringStats(ValueMetric):
    show_distribution: bool = False

    @property
    def outputs(self) -> dict[str, JsonPath]:
        return {name: (name,) for name in ("count", "min_length", "max_length", "avg_length", "entropy")}


@dataclass(frozen=True, slots=True, kw_only=True)
class GeoBounds(ValueMetric):
    sortable: ClassVar[bool] = False

    wrap_longitude: bool = True

    @property
    def outputs(self) -> dict[str, JsonPath]:
        return {
            "top": ("bounds", "top_left", "lat"),
            "left": ("bounds", "top_left", "lon"),
            "bottom": ("bounds", "bottom_right", "lat"),
            "right": ("bounds", "bottom_right", "lon"),
        }


@dataclass(frozen=True, slots=True, kw_only=True)
class GeoCentroid(ValueMetric):
    sortable: ClassVar[bool] = False

    @property
    def outputs(self) -> dict[str, JsonPath]:
        return {"lat": ("location", "lat"), "lon": ("location", "lon"), "count": ("count",)}


@dataclass(frozen=True, slots=True, kw_only=True)
class MatrixStats(Metric):
    """`mode` makes one value of a document's several."""

    sortable: ClassVar[bool] = False

    fields: tuple[str, ...]
    sources: tuple[Source, ...]
    mode: str

    @property
    def outputs(self) -> dict[str, JsonPath]:
        return {}


@dataclass(frozen=True, slots=True, kw_only=True)
class ScriptedMetric(Metric):
    sortable: ClassVar[bool] = False

    init: CompiledScript | None
    map: CompiledScript
    combine: CompiledScript
    reduce: CompiledScript


def _require_at_least_zero(site: Site, value: float, key: str, *steps: str) -> None:
    if value < 0:
        reason = f"[{key}] must be greater than or equal to 0. Found [{value}] in [{site.definition.name}]"
        raise site.refusal(reason, *steps)


@compiles(models.StatisticModel)
def _statistic(model: models.StatisticModel, site: Site) -> Metric:
    return Statistic(**site.naming, source=compile_source(model, site))


@compiles(models.ExtendedStatsModel)
def _extended_stats(model: models.ExtendedStatsModel, site: Site) -> Metric:
    _require_at_least_zero(site, model.sigma, "sigma", "sigma")
    return Statistic(**site.naming, source=compile_source(model, site), sigma=model.sigma)


@compiles(models.ValueCountModel)
def _value_count(model: models.ValueCountModel, site: Site) -> Metric:
    return ValueCount(**site.naming, source=compile_source(model, site, ANY))


@compiles(models.CardinalityModel)
def _cardinality(model: models.CardinalityModel, site: Site) -> Metric:
    _require_at_least_zero(site, model.precision_threshold, "precisionThreshold", "precision_threshold")
    return Cardinality(**site.naming, source=compile_source(model, site, ANY))


@compiles(models.WeightedAvgModel)
def _weighted_average(model: models.WeightedAvgModel, site: Site) -> Metric:
    with site.ctx.inside("value"):
        value = compile_source(model.value, site)
    with site.ctx.inside("weight"):
        weight = compile_source(model.weight, site)
    format = Format("double", model.format)
    return WeightedAverage(**site.naming, source=replace(value, format=format), weight=weight)


@compiles(models.QuantileMetric)
def _percentiles(model: models.QuantileMetric, site: Site) -> Metric:
    if model.tdigest:
        _require_at_least_zero(site, model.tdigest.compression, "compression", "tdigest", "compression")
    return Percentiles(
        **site.naming,
        source=compile_source(model, site),
        points=model.points,
        keyed=model.keyed,
        digits=model.hdr.number_of_significant_value_digits if model.hdr else None,
    )


@compiles(models.MedianAbsoluteDeviationModel)
def _median_absolute_deviation(model: models.MedianAbsoluteDeviationModel, site: Site) -> Metric:
    if model.compression <= 0:
        found = f"Found [{model.compression}] in [{site.definition.name}]"
        raise site.refusal(f"[compression] must be greater than 0. {found}", "compression")
    return MedianAbsoluteDeviation(**site.naming, source=compile_source(model, site))


@compiles(models.BoxplotModel)
def _boxplot(model: models.BoxplotModel, site: Site) -> Metric:
    _require_at_least_zero(site, model.compression, "compression", "compression")
    return Boxplot(**site.naming, source=compile_source(model, site))


@compiles(models.StringStatsModel)
def _string_stats(model: models.StringStatsModel, site: Site) -> Metric:
    source = compile_source(model, site, WORDS)
    return StringStats(**site.naming, source=source, show_distribution=model.show_distribution)


@compiles(models.GeoBoundsModel)
def _geo_bounds(model: models.GeoBoundsModel, site: Site) -> Metric:
    source = compile_source(model, site, POINTS)
    return GeoBounds(**site.naming, source=source, wrap_longitude=model.wrap_longitude)


@compiles(models.GeoCentroidModel)
def _geo_centroid(model: models.GeoCentroidModel, site: Site) -> Metric:
    return GeoCentroid(**site.naming, source=compile_source(model, site, POINTS))


@compiles(models.MatrixStatsModel)
def _matrix_stats(model: models.MatrixStatsModel, site: Site) -> Metric:
    fields = tuple(dict.fromkeys(model.fields))
    sources = (
        compile_source(ValueOptions(field=name, missing=model.missing.get(name)), site) for name in fields
    )
    return MatrixStats(**site.naming, fields=fields, sources=tuple(sources), mode=model.mode)


@compiles(models.ScriptedMetricModel)
def _scripted_metric(model: models.ScriptedMetricModel, site: Site) -> Metric:
    from esplan.planner.scripts.compiled import Purpose, compile_script

    def stage(name: str) -> CompiledScript:
        script = getattr(model, f"{name}_script")
        with site.ctx.inside(f"{name}_script"):
            allowed = site.ctx.allowed_metric_scripts
            if allowed and script.source not in allowed[0] and script.id not in allowed[1]:
                raise site.refusal(f"[{name}_script] contains not allowed script: [{site.definition.name}]")
            if shared := sorted(model.params.keys() & script.params.keys()):
                raise site.refusal(
                    f'Parameter name "{shared[0]}" used in both aggregation and script parameters'
                )
            with_params = script.model_copy(update={"params": model.params | script.params})
            return compile_script(with_params, site.ctx, Purpose[f"METRIC_{name.upper()}"])

    init = stage("init") if model.init_script else None
    return ScriptedMetric(
        **site.naming, init=init, map=stage("map"), combine=stage("combine"), reduce=stage("reduce")
    )
