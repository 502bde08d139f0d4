"""How each aggregation will be counted and how many buckets it should make, without running it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import singledispatch
from math import prod
from typing import Any, NamedTuple

from esplan.planner.aggregations import composite, filters, histograms, hits, metrics, ranges, terms
from esplan.planner.aggregations.rounding import DateSteps, NumberSteps, Steps
from esplan.planner.aggregations.sources import Source
from esplan.planner.aggregations.tree import Aggregation, AggregationsPlan, MultiBucket, SingleBucket
from esplan.schema.dates.civil import NANOS_PER_MILLI

MAX_AXES = 3  # That one pass of the kernel takes. Deeper trees work on lists of documents.

BIT_COUNTS = "bit counts"
SORTED_RANGES = "bit counts over ranges of sorted rows"
STORED_COUNTS = "stored counts"
RUNNING_COUNTS = "running counts over a run of matching rows"
BUCKET_BITSETS = "bit counts against each bucket's rows"
ORDINAL_PASS = "one pass over ordinals"
FUSED_PASS = "one fused pass"
PARENTS_PASS = "fused into the parent's pass"
LISTED = "lists of documents"
ON_BUCKETS = "on the finished buckets"

_SUMMARIES = (metrics.Statistic, metrics.ValueCount, metrics.GeoBounds, metrics.GeoCentroid)
_NEED_LISTS = (
    *(filters.Nested, filters.ReverseNested, filters.Joined, filters.Sampler, terms.SignificantText),
    *(hits.TopHits, hits.TopMetrics, metrics.WeightedAverage, metrics.MatrixStats, metrics.ScriptedMetric),
)


class ColumnFacts(NamedTuple):
    """About one field in all segments. The extremes are None unless it holds numbers."""

    distinct: int
    least: float | None
    greatest: float | None
    single_valued: bool
    sorted: bool


Facts = Callable[[str], ColumnFacts | None]


@dataclass(frozen=True, slots=True)
class Description:
    """`buckets` is an estimate for all of the parent's together. None for a metric, or if data must tell."""

    name: str
    kind: str
    reads: str
    strategy: str
    buckets: int | None = None
    children: tuple["Description", ...] = ()

    def __str__(self) -> str:
        reads = f" of {self.reads}" if self.reads else ""
        count = "" if self.buckets is None else f", about {self.buckets:,} bucket"
        expected = count + "s" if count and self.buckets != 1 else count
        return f"{self.name}: {self.kind}{reads} ({self.strategy}{expected})"


class _Place(NamedTuple):
    """What the aggregations above make: `axes` is None once documents have to be listed."""

    buckets: int | None = 1
    axes: int | None = 0
    offers_pass: bool = False


def describe(plan: AggregationsPlan, facts: Facts = lambda field: None) -> tuple[Description, ...]:
    """The strategies are those for a shard that is large enough to compile kernels for."""
    return _describe_all(plan, _Place(), facts)


def _describe_all(
    parent: AggregationsPlan | Aggregation, place: _Place, facts: Facts
) -> tuple[Description, ...]:
    described = []
    for node in parent.subs:
        described.append(_describe(node, place, facts))
        place = place._replace(offers_pass=place.offers_pass and not isinstance(node, metrics.Statistic))
    return (*described, *(Description(each.name, each.kind, "", ON_BUCKETS) for each in parent.pipelines))


def _describe(node: Aggregation, place: _Place, facts: Facts) -> Description:
    found = (facts(source.field) for source in node.reads if source.field and not source.script)
    known = [each for each in found if each]
    added = 0 if isinstance(node, (*_SUMMARIES, SingleBucket)) else len(node.reads)
    strategy, own = _strategy(node, place, added, known), _bucket_count(node, facts)
    buckets = None if own is None or place.buckets is None else own * place.buckets
    if place.axes is None or strategy == LISTED or not all(each.single_valued for each in known):
        inner = _Place(buckets, None)
    else:
        inner = _Place(buckets, place.axes + added, strategy == FUSED_PASS and added > 0)
    reads = ", ".join(map(str, node.reads))
    return Description(node.name, node.kind, reads, strategy, buckets, _describe_all(node, inner, facts))


def _strategy(node: Aggregation, place: _Place, added: int, known: list[ColumnFacts]) -> str:
    """`added` is how many axes the node divides its documents along."""
    if place.axes is None or isinstance(node, _NEED_LISTS) or (axes := place.axes + added) > MAX_AXES:
        return LISTED
    if not all(each.single_valued for each in known):
        return ORDINAL_PASS if axes == added == 1 and isinstance(node, MultiBucket) else LISTED
    if isinstance(node, metrics.Statistic) and place.offers_pass:
        return PARENTS_PASS
    takes_a_metric = added and any(isinstance(sub, metrics.Statistic) for sub in node.subs)
    if takes_a_metric or axes > 1 or isinstance(node, _SUMMARIES):
        return FUSED_PASS
    if not axes:
        return BIT_COUNTS
    return SORTED_RANGES if known and known[0].sorted else ORDINAL_PASS


def _key_count(source: Source, steps: Steps | None, facts: Facts, *, with_empty: bool = False) -> int | None:
    known = facts(source.field) if source.field and not source.script else None
    if known is None:
        return None if source.mapped else 0
    distinct = known.distinct + (source.missing is not None)
    if not isinstance(steps, NumberSteps | DateSteps) or known.least is None or known.greatest is None:
        return distinct
    if isinstance(steps, NumberSteps):
        first, last = ((end - steps.offset) // steps.width for end in (known.least, known.greatest))
        spanned = int(min(2**63, last - first)) + 1
    else:
        scale = NANOS_PER_MILLI if source.nanos else 1
        first, last = (steps.rounding.round(int(end) // scale) for end in (known.least, known.greatest))
        spanned = round((last - first) / steps.usual_millis) + 1
    return spanned if with_empty else min(spanned, distinct)


def _at_most(size: int, counts: list[int | None]) -> int:
    return min(size, prod(size if count is None else count for count in counts))


@singledispatch
def _bucket_count(node: Aggregation, facts: Facts) -> int | None:
    """For one bucket of the parent."""
    return 1 if isinstance(node, SingleBucket) else None


@_bucket_count.register(terms.Ranked)
@_bucket_count.register(terms.SignificantTerms)
def _(node: Any, facts: Facts) -> int:
    return _at_most(node.thresholds.size, [_key_count(source, None, facts) for source in node.reads])


@_bucket_count.register
def _(node: composite.Composite, facts: Facts) -> int:
    return _at_most(node.size, [_key_count(part.source, part.steps, facts) for part in node.parts])


@_bucket_count.register
def _(node: histograms.Histogram, facts: Facts) -> int | None:
    return _key_count(node.source, node.steps, facts, with_empty=node.min_doc_count == 0)


@_bucket_count.register
def _(node: histograms.GeoGrid, facts: Facts) -> int:
    return _at_most(node.size, [_key_count(node.source, None, facts)])


@_bucket_count.register
def _(node: histograms.AutoDateHistogram | histograms.VariableWidthHistogram, facts: Facts) -> int:
    return node.target


@_bucket_count.register
def _(node: ranges.Ranges, facts: Facts) -> int:
    return len(node.intervals)


@_bucket_count.register
def _(node: filters.Filters, facts: Facts) -> int:
    return len(node.queries) + (node.other is not None)


@_bucket_count.register
def _(node: filters.AdjacencyMatrix, facts: Facts) -> int:
    return len(node.keys) * (len(node.keys) + 1) // 2
