"""Aggregations as GROUP BYs, whose rows become what a shard would have collected.

The executor's reduce phase does the rest: empty buckets, order, formats and pipelines.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import singledispatch
from typing import Any, NamedTuple

import numpy as np

from esplan.backends.sql.dialects import all_of, any_of, negation
from esplan.backends.sql.groupings import Group, Grouping, Joins, read
from esplan.backends.sql.hits import Key, behind, ordered
from esplan.backends.sql.queries import condition
from esplan.backends.sql.rounding import ZONES_KNOWN
from esplan.executor.aggregations.buckets import Buckets
from esplan.executor.aggregations.grouped import Summary
from esplan.executor.aggregations.kinds.filters import Single
from esplan.executor.aggregations.readings import Keys
from esplan.planner.aggregations import filters, metrics
from esplan.planner.aggregations.composite import Composite
from esplan.planner.aggregations.histograms import Histogram
from esplan.planner.aggregations.ranges import Interval, Ranges
from esplan.planner.aggregations.rounding import DateSteps, Steps
from esplan.planner.aggregations.tree import Aggregation
from esplan.planner.form import Refusal
from esplan.storage.terms import Terms

_NUMBER_TYPES = {"BIGINT": np.int64, "DOUBLE": np.float64}
_SUMMARY = {"COUNT": 0, "SUM": 0.0, "MIN": np.inf, "MAX": -np.inf}  # With their values for no rows.


class Planned(NamedTuple):
    node: Aggregation
    """The one whose reduce phase reads what `collect` gives."""
    collect: Callable[[Sequence[Group]], Any]
    """For these buckets of its parent, once the statements have run."""


@singledispatch
def plan(node: Aggregation, outer: Grouping) -> Planned:
    raise Refusal(node, "SQL cannot answer it faithfully")


def plan_subs(node: Aggregation, inner: Grouping) -> Planned:
    subs = [plan(sub, inner) for sub in node.subs]
    return Planned(
        replace(node, subs=tuple(sub.node for sub in subs)) if subs else node,
        lambda groups: [sub.collect(groups) for sub in subs],
    )


def _measured(node: metrics.ValueMetric, outer: Grouping) -> tuple[Grouping, str]:
    """A metric joins its parent's statement, unless an array's elements would multiply the rows.

    A document holds a keyword once, however often it is given, but a number as often as it is given.
    """
    reading = read(outer.target, node.source, node, distinct=node.source.kind == "keyword")
    return outer.narrowed(node, [], reading.joins) if reading.multiplies else outer, reading.value


@plan.register
def _statistic(node: metrics.Statistic, outer: Grouping) -> Planned:
    grouping, value = _measured(node, outer)
    number = outer.target.write.cast(value, "DOUBLE")
    needed = {"min": ["MIN"], "max": ["MAX"], "sum": ["SUM"], "avg": ["COUNT", "SUM"]}.get(
        node.kind, _SUMMARY
    )
    places = {name: grouping.measure(f"{name}({number})") for name in needed}
    squares = grouping.measure(f"SUM({number} * {number})") if node.kind == "extended_stats" else None

    def collect(groups: Sequence[Group]) -> Any:
        summary: list[Any] = [
            np.array(
                grouping.column(places[name], groups, none) if name in places else [none] * len(groups),
                type(none),
            )
            for name, none in _SUMMARY.items()
        ]
        return Summary(*summary), squares and np.array(grouping.column(squares, groups, 0.0), np.float64)

    return Planned(node, collect)


@plan.register
def _count(node: metrics.ValueCount | metrics.Cardinality, outer: Grouping) -> Planned:
    """With one shard, a count of distinct values reduces and prints as any other count."""
    grouping, value = _measured(node, outer)
    place = grouping.measure(f"COUNT({'DISTINCT ' * isinstance(node, metrics.Cardinality)}{value})")
    counted = metrics.ValueCount(name=node.name, kind=node.kind, meta=node.meta, source=node.source)
    return Planned(counted, lambda groups: np.array(grouping.column(place, groups, 0), np.int64))


def _single_bucket(node: Aggregation, outer: Grouping, test: str) -> Planned:
    inner = outer.narrowed(node, [test])
    subs = plan_subs(node, inner)
    return Planned(subs.node, lambda groups: Single(doc_counts(inner, groups), subs.collect(groups)))


@plan.register
def _filter(node: filters.Filter, outer: Grouping) -> Planned:
    return _single_bucket(node, outer, condition(node.query, outer.target))


@plan.register
def _missing(node: filters.Missing, outer: Grouping) -> Planned:
    if node.source.script:
        raise Refusal(node, "SQL cannot run its script")
    present = outer.target.values(node.source.field, node).present() if node.source.field else "FALSE"
    return _single_bucket(node, outer, negation(present) if node.source.missing is None else "FALSE")


def _fixed_buckets(node: Aggregation, outer: Grouping, tests: Sequence[str]) -> Planned:
    """A document has a row for each test that it passes."""
    bucket = outer.target.write.alias("bucket")
    numbers = ", ".join(f"({number})" for number in range(len(tests)))
    passes = " ".join(f"WHEN {number} THEN {test}" for number, test in enumerate(tests))
    join = Joins(clauses=f" CROSS JOIN (VALUES {numbers}) AS {bucket}(number)")
    inner = outer.narrowed(node, [f"CASE {bucket}.number {passes} END"], join, [f"{bucket}.number"])
    subs = plan_subs(node, inner)

    def collect(groups: Sequence[Group]) -> list[Buckets]:
        every = [(*group, number) for group in groups for number in range(len(tests))]
        return [buckets_of(inner, groups, every, ["BIGINT"], subs)]

    return Planned(subs.node, collect)


@plan.register
def _filters(node: filters.Filters, outer: Grouping) -> Planned:
    tests = [condition(query, outer.target) for query in node.queries]
    return _fixed_buckets(node, outer, tests if node.other is None else [*tests, negation(any_of(tests))])


@plan.register
def _ranges(node: Ranges, outer: Grouping) -> Planned:
    target, source = outer.target, node.source
    reading = read(target, source, node)

    def holds(interval: Interval) -> str:
        ends = zip((">=", "<"), (interval.low, interval.high), strict=True)
        tests = [
            f"{operator} {target.write.value(float(end), 'DOUBLE')}"
            for operator, end in ends
            if end is not None
        ]

        def within(value: str) -> str:
            return all_of(
                [f"{target.write.cast(value, 'DOUBLE')} {test}" for test in tests or ["IS NOT NULL"]]
            )

        if not (reading.multiplies and source.field):
            return within(reading.value)
        values, choices = target.values(source.field, node), []
        if source.missing is not None:
            choices.append(
                all_of([negation(values.present()), within(target.write.value(source.missing, "DOUBLE"))])
            )
        return any_of([values.any(within), *choices])

    return _fixed_buckets(node, outer, list(map(holds, node.intervals)))


@plan.register
def _histogram(node: Histogram, outer: Grouping) -> Planned:
    key, type, joins, _ = read(outer.target, node.source, node, node.steps)
    inner = outer.narrowed(node, [f"{key} IS NOT NULL", *_hard_bounds(node, key, outer)], joins, [key])
    subs = plan_subs(node, inner)

    def collect(groups: Sequence[Group]) -> Buckets:
        _require_known_zone(node, node.steps, [group[-1] for group in inner.rows])
        return buckets_of(inner, groups, list(inner.rows), [type], subs)

    return Planned(subs.node, collect)


def _hard_bounds(node: Histogram, key: str, outer: Grouping) -> list[str]:
    """Elasticsearch leaves out the upper bound of dates, and the offset of numbers."""
    write, steps = outer.target.write, node.steps
    if isinstance(steps, DateSteps):
        ends, type = zip((">=", "<"), node.hard_bounds, strict=True), "BIGINT"
    else:
        ends, type = zip((">=", "<="), node.hard_bounds, strict=True), "DOUBLE"
        width, offset = (write.value(float(each), type) for each in (steps.width, steps.offset))
        key = f"ROUND(({key} - {offset}) / {width}) * {width}"
    return [f"{key} {operator} {write.value(end, type)}" for operator, end in ends if end is not None]


def _require_known_zone(node: Aggregation, steps: Steps | None, keys: Sequence[int | None]) -> None:
    if not isinstance(steps, DateSteps) or steps.rounding.zone.fixed is not None:
        return
    if any(key is not None and key >= ZONES_KNOWN.stop - steps.rounding.length for key in keys):
        raise Refusal(
            node, f"the statement knows the clocks of [{steps.zone}] until 2099, and dates go further"
        )


@plan.register
def _composite(node: Composite, outer: Grouping) -> Planned:
    readings = [read(outer.target, part.source, node, part.steps) for part in node.parts]
    pairs = list(zip(node.parts, readings, strict=True))
    keys = [Key(reading.value, reading.type, part.descending, part.missing_last) for part, reading in pairs]
    tests = [f"{reading.value} IS NOT NULL" for part, reading in pairs if not part.missing_bucket]
    tests += [behind(outer.target, keys, node.after)] if node.after else []
    inner = outer.narrowed(
        node, tests, Joins.of(*(each.joins for each in readings)), [key.value for key in keys]
    )
    order = ", ".join(ordered(f"key{at}", key.descending, key.nulls_last) for at, key in enumerate(keys))
    inner.cut = lambda sql: f"{sql}\nORDER BY {order} LIMIT {node.size}"
    subs = plan_subs(node, inner)

    def collect(groups: Sequence[Group]) -> Buckets:
        for place, part in enumerate(node.parts):
            _require_known_zone(node, part.steps, [group[place] for group in inner.rows])
        return buckets_of(inner, groups, list(inner.rows), [key.type for key in keys], subs)

    return Planned(subs.node, collect)


def doc_counts(grouping: Grouping, groups: Sequence[Group]) -> Any:
    return np.array(grouping.column(0, groups, 0), np.int64)


def buckets_of(
    inner: Grouping,
    parents: Sequence[Group],
    found: Sequence[Group],
    types: Sequence[str],
    subs: Planned | None,
) -> Buckets:
    """Those of `found` that belong to one of `parents`. Their own keys are of these SQL types."""
    return indexed(inner, parents, found, types, subs)[0]


def indexed(
    inner: Grouping,
    parents: Sequence[Group],
    found: Sequence[Group],
    types: Sequence[str],
    subs: Planned | None,
) -> tuple[Buckets, list[Group]]:
    """`buckets_of`, and each bucket's group."""
    places, own = {group: place for place, group in enumerate(parents)}, len(types)
    found = [group for group in found if group[:-own] in places]
    keys, codes = zip(
        *(coded([group[at - own] for group in found], type) for at, type in enumerate(types)), strict=True
    )
    owners = np.array([places[group[:-own]] for group in found], np.int64)
    order = np.lexsort((*reversed(codes), owners))
    groups = [found[place] for place in order.tolist()]
    below = subs.collect(groups) if subs else ()
    return Buckets(
        owners[order], [each[order] for each in codes], keys, doc_counts(inner, groups), below
    ), groups


def coded(values: Sequence[Any], type: str) -> tuple[Keys, Any]:
    """The distinct keys, ascending, and each value's place among them. None comes after all."""
    distinct = sorted(set(values) - {None})  # Code points order as their UTF-8 does.
    codes = {value: code for code, value in enumerate([*distinct, None])}
    if type == "TEXT":
        keys: Keys = Terms.from_sorted([text.encode() for text in distinct])
    else:
        keys = np.array(distinct, _NUMBER_TYPES.get(type, np.uint64))
    return keys, np.array([codes[value] for value in values], np.int64)
