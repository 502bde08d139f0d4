"""The minimal intervals of a source: none holds another, so both their starts and their ends ascend."""

from collections.abc import Callable
from functools import singledispatch

import numpy as np

from esplan.executor.positional.stretches import (
    NOWHERE,
    POSITION_MASK,
    Places,
    Stretches,
    merge,
    points,
    row_start,
)
from esplan.planner.scripts.values import to_java
from esplan.planner.text.interval_sources import (
    AllOf,
    AnyOf,
    Extended,
    MaxGaps,
    Related,
    Repeated,
    Scripted,
    Source,
    Words,
)
from esplan.runtime.arrays import I64, Bools
from esplan.runtime.patience import PYTHON_STEP, spend

_RELATIONS: dict[str, Callable[[Stretches, Stretches], Bools]] = {
    "containing": lambda own, other: other.first_from(own.starts).ends <= own.ends,
    "contained_by": lambda own, other: other.reach(own.starts, own.ends),
    "overlapping": lambda own, other: other.reach(own.ends, own.starts),
    "not_contained_by": lambda own, other: ~other.reach(own.starts, own.ends),
    "not_overlapping": lambda own, other: ~other.reach(own.ends, own.starts),
    # Lucene also drops an interval that the other one merely covers, or starts inside.
    "not_containing": lambda own, other: (
        ~other.reach(own.ends, own.ends) & (other.first_from(own.starts).starts > own.ends)
    ),
    "before": lambda own, other: _edges_before(other).first_from(own.ends).starts <= own.ends | POSITION_MASK,
    "after": lambda own, other: points(other.ends + 1).reach(own.starts, row_start(own.starts)),
}


def _edges_before(found: Stretches) -> Stretches:
    return points(np.maximum(found.starts - 1, row_start(found.starts)))


def _minimal(found: Stretches) -> Stretches:
    """Requires the order of Stretches."""
    soonest_later_end = np.minimum.accumulate(np.append(found.ends, NOWHERE)[::-1])[::-1][1:]
    found = found.take(found.ends < soonest_later_end)
    return found.take(np.diff(found.starts, prepend=-1) != 0)


def _filled(source: Source, found: Stretches) -> I64:
    """How many positions of each interval an enclosing rule takes for no gap."""
    return found.lengths - found.gaps if isinstance(source, Repeated) else found.lengths


@singledispatch
def find_intervals(source: Source, places: Places) -> Stretches:
    raise TypeError(source)


@find_intervals.register
def _(source: Words, places: Places) -> Stretches:
    return _minimal(points(places(source.terms)))


@find_intervals.register
def _(source: AnyOf, places: Places) -> Stretches:
    return _minimal(merge([find_intervals(option, places) for option in source.options]))


@find_intervals.register
def _(source: Extended, places: Places) -> Stretches:
    found = find_intervals(source.inner, places)
    return found._replace(starts=np.maximum(found.starts - source.before, row_start(found.starts)))


@find_intervals.register
def _(source: MaxGaps, places: Places) -> Stretches:
    found = find_intervals(source.inner, places)
    return found.take(found.gaps <= source.most)


@find_intervals.register
def _(source: Scripted, places: Places) -> Stretches:
    found = find_intervals(source.inner, places)
    spend(len(found.starts) * 50 * PYTHON_STEP)
    shapes = np.stack((found.starts & POSITION_MASK, found.ends & POSITION_MASK, found.gaps), axis=1)
    distinct, which = np.unique(shapes, axis=0, return_inverse=True)
    verdicts = [
        source.script.run(interval=to_java({"start": start, "end": end, "gaps": gaps}))
        for start, end, gaps in distinct.tolist()
    ]
    return found.take(np.array(verdicts, np.bool_)[which.ravel()])


@find_intervals.register
def _(source: Related, places: Places) -> Stretches:
    found, reference = find_intervals(source.inner, places), find_intervals(source.reference, places)
    return found.take(_RELATIONS[source.relation](found, reference))


@find_intervals.register
def _(source: Repeated, places: Places) -> Stretches:
    found = find_intervals(source.inner, places)
    first = np.arange(len(found.starts) - source.count + 1)
    filled_before = np.append(0, np.cumsum(found.lengths))
    starts, ends = found.starts[first], found.ends[first + source.count - 1]
    filled = filled_before[first + source.count] - filled_before[first]
    return Stretches(starts, ends, ends - starts + 1 - filled).within_rows()


@find_intervals.register
def _(source: AllOf, places: Places) -> Stretches:
    parts = [find_intervals(part, places) for part in source.parts]
    if source.order == "UNORDERED":
        starts = np.sort(np.concatenate([part.starts for part in parts]), kind="stable")
        chosen = [part.first_from(starts) for part in parts]
        ends = np.maximum.reduce([part.ends for part in chosen])
    else:
        chosen = parts[:1]
        for part in parts[1:]:
            chosen.append(part.first_from(chosen[-1].ends + 1))
        starts, ends = chosen[0].starts, chosen[-1].ends
    gaps = ends - starts + 1 - sum(map(_filled, source.parts, chosen))
    found = Stretches(starts, ends, gaps).within_rows()
    return found.take(found.gaps == 0) if source.order == "BLOCK" else _minimal(found)
