"""Aggregations that work on the buckets of others."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, TypedDict

from esplan.grammar.aggregations import pipelines as models
from esplan.grammar.aggregations.base import SingleBucketModel
from esplan.grammar.scripts import Script
from esplan.planner.aggregations import paths
from esplan.planner.aggregations.compiler import Naming, Site, compiles
from esplan.planner.aggregations.metrics import EXTENDED_STATS_OUTPUTS, STATS_OUTPUTS, percentile_outputs
from esplan.planner.aggregations.paths import Order, Path, invalid_path
from esplan.planner.aggregations.rounding import duration_millis
from esplan.planner.aggregations.sources import Format
from esplan.planner.aggregations.tree import MultiBucket, Pipeline, SingleBucket
from esplan.runtime.errors import JsonPath

if TYPE_CHECKING:
    from esplan.planner.scripts.compiled import CompiledScript

_SERIES = ("histogram", "date_histogram", "auto_date_histogram")


@dataclass(frozen=True, slots=True, kw_only=True)
class Calculation(Pipeline):
    """Adds a result, which prints by `format`."""

    format: Format

    @property
    def result_type(self) -> str:
        return "simple_value"


@dataclass(frozen=True, slots=True, kw_only=True)
class PathCalculation(Calculation):
    """Reads one number in each bucket."""

    path: Path


@dataclass(frozen=True, slots=True, kw_only=True)
class Sibling(PathCalculation):
    """A `*_bucket` aggregation. `over` names the way to the buckets that it sums up."""

    over: tuple[str, ...]
    sigma: float = 2.0
    percents: tuple[float, ...] = ()
    keyed: bool = True

    @property
    def result_type(self) -> str:
        if self.kind in ("min_bucket", "max_bucket"):
            return "bucket_metric_value"
        return "simple_value" if self.kind in ("avg_bucket", "sum_bucket") else self.kind

    @property
    def outputs(self) -> dict[str, JsonPath]:
        if self.percents:
            return percentile_outputs(self.percents, self.keyed)
        many = {"stats_bucket": STATS_OUTPUTS, "extended_stats_bucket": EXTENDED_STATS_OUTPUTS}
        return many.get(self.kind, {"value": ("value",)})


@dataclass(frozen=True, slots=True, kw_only=True)
class Derivative(PathCalculation):
    """`unit` is the length of the axis, in milliseconds, that `normalized_value` refers to."""

    unit: int | None = None

    @property
    def result_type(self) -> str:
        return "derivative"

    @property
    def outputs(self) -> dict[str, JsonPath]:
        return {"value": ("value",), "normalized_value": ("normalized_value",)}

    def output_for(self, key: str | None) -> str | None:
        return Pipeline.output_for(self, key or "value")


@dataclass(frozen=True, slots=True, kw_only=True)
class CumulativeSum(PathCalculation):
    pass


@dataclass(frozen=True, slots=True, kw_only=True)
class SerialDifference(PathCalculation):
    lag: int = 1


@dataclass(frozen=True, slots=True, kw_only=True)
class MovingFunction(PathCalculation):
    script: CompiledScript
    window: int
    shift: int = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class Normalize(PathCalculation):
    method: str


@dataclass(frozen=True, slots=True, kw_only=True)
class BucketScript(Calculation):
    variables: tuple[tuple[str, Path], ...]
    script: CompiledScript


@dataclass(frozen=True, slots=True, kw_only=True)
class BucketSelector(Pipeline):
    variables: tuple[tuple[str, Path], ...]
    script: CompiledScript


@dataclass(frozen=True, slots=True, kw_only=True)
class BucketSort(Pipeline):
    order: tuple[Order, ...] = ()
    skip: int = 0
    size: int | None = None


class _Basics(Naming):
    gap_policy: str


class _Reading(TypedDict):
    path: Path
    format: Format


def _basics(model: models.PipelineModel, site: Site) -> _Basics:
    return {**site.naming, "gap_policy": model.gap_policy}


def _format(pattern: str | None, site: Site) -> Format:
    format = Format("double", pattern)
    with site.ctx.inside("format"):
        _ = format.codec
    return format


def _path(text: str, site: Site, *at: str) -> Path:
    with site.ctx.inside(*at):
        return paths.resolve(text, site.siblings.find)


def _script(script: Script, site: Site, purpose: str) -> CompiledScript:
    from esplan.planner.scripts.compiled import Purpose, compile_script

    with site.ctx.inside("script"):
        return compile_script(script, site.ctx, Purpose[purpose])


def _require_buckets(site: Site) -> None:
    name, kind = site.definition.name, site.naming["kind"]
    if not site.parents:
        raise invalid_path(f"{kind} aggregation [{name}] must be declared inside of another aggregation")
    if isinstance(parent := site.parents[-1].body, SingleBucketModel):
        found = f"Internal{parent.kind.title().replace('_', '')}"
        reason = f"Expected a multi bucket aggregation but got [{found}] for aggregation [{name}]"
        raise site.refusal(reason, code="bad-path")


def _along_series(model: models.SeriesModel, site: Site) -> _Reading:
    parent = site.parents[-1] if site.parents else None
    if parent is None or parent.body.kind not in _SERIES:
        rule = "must have a histogram, date_histogram or auto_date_histogram as parent"
        orphan = "" if parent else " but doesn't have a parent"
        raise invalid_path(f"{model.kind} aggregation [{site.definition.name}] {rule}{orphan}")
    if getattr(parent.body, "min_doc_count", 0) != 0 and model.kind != "serial_diff":
        what = f"parent histogram of {model.kind} aggregation [{site.definition.name}]"
        raise invalid_path(f"{what} must have min_doc_count of 0")
    return _reading(model, site)


def _reading(model: models.PathPipeline, site: Site) -> _Reading:
    return {"path": _path(model.buckets_path, site, "buckets_path"), "format": _format(model.format, site)}


def _summed_up(whole: str, site: Site) -> tuple[tuple[str, ...], Path]:
    """The names that lead to the first aggregation with many buckets, and the path inside those."""
    over: list[str] = []
    find: paths.Find = site.siblings.find
    text = whole
    while True:
        element, _, text = text.partition(">")
        name, key = paths.split_element(element, find)
        node = find(name)
        if node is None:
            raise invalid_path(f"No aggregation found for path [{whole}]")
        over.append(name)
        find = paths.inside(node)
        if isinstance(node, MultiBucket):
            return tuple(over), paths.resolve(text or key or "_count", find, whole)
        if not isinstance(node, SingleBucket) or not text:
            rule = "must be a multi-bucket aggregation for aggregation"
            raise invalid_path(f"The first aggregation in buckets_path {rule} [{site.definition.name}]")


@compiles(models.SiblingModel)
def _sibling(model: models.SiblingModel, site: Site) -> Pipeline:
    with site.ctx.inside("buckets_path"):
        over, path = _summed_up(model.buckets_path, site)
    options = {key: value for key, value in model if key in ("sigma", "percents", "keyed")}
    return Sibling(
        **_basics(model, site), over=over, path=path, format=_format(model.format, site), **options
    )


@compiles(models.DerivativeModel)
def _derivative(model: models.DerivativeModel, site: Site) -> Pipeline:
    with site.ctx.inside("unit"):
        unit = duration_millis(model.unit) if model.unit else None
    return Derivative(**_basics(model, site), **_along_series(model, site), unit=unit)


@compiles(models.CumulativeSumModel)
def _cumulative_sum(model: models.CumulativeSumModel, site: Site) -> Pipeline:
    return CumulativeSum(**site.naming, **_along_series(model, site), gap_policy="insert_zeros")


@compiles(models.SerialDiffModel)
def _serial_difference(model: models.SerialDiffModel, site: Site) -> Pipeline:
    return SerialDifference(**_basics(model, site), **_along_series(model, site), lag=model.lag)


@compiles(models.MovingFnModel)
def _moving_function(model: models.MovingFnModel, site: Site) -> Pipeline:
    reading, script = _along_series(model, site), _script(model.script, site, "MOVING_FN")
    return MovingFunction(
        **_basics(model, site), **reading, script=script, window=model.window, shift=model.shift
    )


@compiles(models.NormalizeModel)
def _normalize(model: models.NormalizeModel, site: Site) -> Pipeline:
    _require_buckets(site)
    return Normalize(**_basics(model, site), **_reading(model, site), method=model.method)


def _variables(model: models.ScriptPipeline, site: Site) -> tuple[tuple[str, Path], ...]:
    _require_buckets(site)
    return tuple((name, _path(text, site, "buckets_path")) for name, text in model.buckets_path.items())


@compiles(models.BucketScriptModel)
def _bucket_script(model: models.BucketScriptModel, site: Site) -> Pipeline:
    variables, script = _variables(model, site), _script(model.script, site, "BUCKET")
    return BucketScript(
        **_basics(model, site), variables=variables, script=script, format=_format(model.format, site)
    )


@compiles(models.BucketSelectorModel)
def _bucket_selector(model: models.BucketSelectorModel, site: Site) -> Pipeline:
    variables, script = _variables(model, site), _script(model.script, site, "BUCKET")
    return BucketSelector(**_basics(model, site), variables=variables, script=script)


@compiles(models.BucketSortModel)
def _bucket_sort(model: models.BucketSortModel, site: Site) -> Pipeline:
    _require_buckets(site)
    order = (
        Order(_path(text, site, "sort"), key[text].order == "desc") for key in model.sort for text in key
    )
    return BucketSort(**_basics(model, site), order=tuple(order), skip=model.skip, size=model.size)
