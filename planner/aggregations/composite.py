"""The composite aggregation, which pages through every combination of several sources' keys."""

from dataclasses import dataclass, replace
from typing import Any

from esplan.grammar.aggregations import composite as models
from esplan.planner.aggregations.compiler import Site, compiles
from esplan.planner.aggregations.histograms import dated_source
from esplan.planner.aggregations.rounding import GeoCells, NumberSteps, Steps, date_steps, geo_cells
from esplan.planner.aggregations.sources import POINTS, SCALARS, Format, Source, compile_source, parse_value
from esplan.planner.aggregations.tree import Aggregation, MultiBucket
from esplan.planner.tree import Value
from esplan.runtime.errors import EsplanError

TILE_BITS = 29  # A tile's key is its zoom, its x and its y, with this many bits for each of the last two.
_ALLOWED_PARENTS = ("nested", "reverse_nested", "filter", "random_sampler")


@dataclass(frozen=True, slots=True)
class KeyPart:
    """With `missing_bucket`, a document without a value has the key None, which comes first or last."""

    name: str
    source: Source
    steps: Steps | None = None
    descending: bool = False
    missing_bucket: bool = False
    missing_last: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Composite(MultiBucket):
    parts: tuple[KeyPart, ...]
    size: int
    after: tuple[Value | None, ...] | None = None

    @property
    def reads(self) -> tuple[Source, ...]:
        return tuple(part.source for part in self.parts)


@compiles(models.CompositeModel)
def _composite(model: models.CompositeModel, site: Site) -> Aggregation:
    for parent in site.parents:
        if parent.body.kind not in _ALLOWED_PARENTS:
            rule = "[composite] aggregation cannot be used with a parent aggregation of type"
            raise site.refusal(f"{rule}: [{parent.body.kind}]")
    parts = []
    for index, entry in enumerate(model.sources):
        ((name, source),) = entry.items()
        with site.ctx.inside("sources", index, name, next(kind for kind, body in source if body is not None)):
            parts.append(_part(name, source.chosen, site))
    with site.ctx.inside("after"):
        after = None if model.after is None else _after(model.after, parts, site)
    return Composite(**site.contents(), parts=tuple(parts), size=model.size, after=after)


def _part(name: str, model: models.KeySource, site: Site) -> KeyPart:
    steps: Steps | None = None
    if isinstance(model, models.DateHistogramSource):
        source, steps = dated_source(model, site, model.time_zone), date_steps(model, site)
    elif isinstance(model, models.HistogramSource):
        source, steps = compile_source(model, site), NumberSteps(model.interval)
    elif isinstance(model, models.GeotileSource):
        source = compile_source(model, site, POINTS)
        steps = geo_cells(True, model.precision, model.bounds, site)
    else:
        source = compile_source(model, site, SCALARS)
    if source.kind == "date" and model.format is None:
        source = replace(source, format=Format("long"))
    descending = model.order == "desc"
    last = descending if model.missing_order == "default" else model.missing_order == "last"
    return KeyPart(name, source, steps, descending, model.missing_bucket, last)


def _after(after: dict[str, Any], parts: list[KeyPart], site: Site) -> tuple[Value | None, ...]:
    if len(after) != len(parts):
        raise EsplanError(f"[after] has {len(after)} value(s) but [sources] has {len(parts)}")
    for part in parts:
        if part.name not in after:
            raise EsplanError(f"Missing value for [after.{part.name}]")
    return tuple(_after_value(after[part.name], part, site) for part in parts)


def _after_value(value: Any, part: KeyPart, site: Site) -> Value | None:
    if value is None and not part.missing_bucket:
        raise EsplanError(f"Invalid value for [after.{part.name}], expected comparable, got [null]")
    if value is None:
        return None
    if isinstance(part.steps, GeoCells):
        return _tile_key(str(value))
    source = replace(part.source, kind="double") if isinstance(part.steps, NumberSteps) else part.source
    if source.kind == "keyword" and source.mapped and not isinstance(value, str):
        raise EsplanError(f"Invalid value for [after.{part.name}], expected a string, got [{value}]")
    return parse_value(source, value, site)


def _tile_key(address: str) -> int:
    numbers = address.split("/")
    if len(numbers) != 3 or not all(number.isdecimal() and len(number) < 10 for number in numbers):
        raise EsplanError(
            f'Invalid geotile_grid hash string of {address}. Must be three integers in a form "zoom/x/y".'
        )
    zoom, x, y = map(int, numbers)
    return (zoom << TILE_BITS | x) << TILE_BITS | y
