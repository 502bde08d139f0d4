"""The steps for each operator.

An emitter leaves in slot `target` the rows of slot `source` that match, and may use the slots above.
`scale` is None if no score is needed, and otherwise the most that the operators above multiply it by.
It returns the most that the operator can score without its bounding terms and given scores.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any, TypeVar

from esplan.executor.bm25 import term_score
from esplan.executor.computed import Run, Scored, compute
from esplan.executor.core import layout
from esplan.executor.core.layout import ABSENT
from esplan.executor.core.program import ProgramWriter
from esplan.executor.lookups import lookup_rows
from esplan.planner import physical
from esplan.planner.physical import Operator
from esplan.planner.similarity import TermWeight
from esplan.planner.tree import MatchAll
from esplan.runtime.arrays import U64
from esplan.schema.numbers import float32

E = TypeVar("E", bound=Callable[..., float])
Scale = float | None

_emitters: dict[type[Operator], Callable[[Any, ProgramWriter, int, int, Scale], float]] = {}


def _emits(kind: type[Operator]) -> Callable[[E], E]:
    def register(emitter: E) -> E:
        _emitters[kind] = emitter
        return emitter

    return register


def emit(plan: Operator, out: ProgramWriter, source: int, target: int, scale: Scale) -> float:
    emitter = _emitters[type(plan)] if plan.cost else _no_rows
    if scale is None and out.filter_cache and plan.cost and type(plan) is not physical.TermScan:
        emitter = partial(_through_cache, emitter)
    if out.searcher.profiler:
        with out.searcher.profiler.emitting(plan, out):
            return emitter(plan, out, source, target, scale)
    return emitter(plan, out, source, target, scale)


def _through_cache(
    emitter: Callable[..., float], plan: Operator, out: ProgramWriter, source: int, target: int, scale: Scale
) -> float:
    assert out.filter_cache
    out.portable &= not out.filter_cache.is_worth_keeping(out.searcher, plan)
    if (bits := out.filter_cache.matches(out.searcher, plan, out.leaf)) is None:
        return emitter(plan, out, source, target, scale)
    out.given_bits(bits, target, source)
    return 0.0


def _score_all(out: ProgramWriter, target: int, scale: Scale, score: float = 0.0) -> float:
    if scale is not None:
        out.step(layout.FILL, target, target, True, x=score)
    return score


@_emits(physical.NoRows)
def _no_rows(plan: Operator, out: ProgramWriter, source: int, target: int, scale: Scale) -> float:
    out.step(layout.CLEAR, target, source)
    return 0.0


@_emits(physical.AllRows)
def _all_rows(plan: Operator, out: ProgramWriter, source: int, target: int, scale: Scale) -> float:
    out.step(layout.FILL, target, source, scale is not None)
    return 0.0


@_emits(physical.Constant)
def _constant(plan: physical.Constant, out: ProgramWriter, source: int, target: int, scale: Scale) -> float:
    emit(plan.child, out, source, target, None)
    return _score_all(out, target, scale, plan.score)


@_emits(physical.TermScan)
def _term(plan: physical.TermScan, out: ProgramWriter, source: int, target: int, scale: Scale) -> float:
    name, text, weight = plan.query.field, plan.query.text, plan.weight
    if scale is None or weight is None or _is_flat(out, name, weight):
        out.step(layout.TERM, target, source, False, out.term(name, text))
        return _score_all(out, target, scale, _flat_score(weight) if weight else 0.0)
    out.step(layout.TERM, target, source, True, out.term(name, text, weight, weight.weight * scale))
    return 0.0


def _is_flat(out: ProgramWriter, field: str, weight: TermWeight) -> bool:
    return not out.frequencies and (weight.similarity.type == "boolean" or out.is_uniform(field))


@lru_cache(maxsize=256)
def _flat_score(weight: TermWeight) -> float:
    return float(term_score(weight, 1, 1))


@_emits(physical.PhraseScan)
def _phrase(plan: physical.PhraseScan, out: ProgramWriter, source: int, target: int, scale: Scale) -> float:
    query, field = plan.query, out.field(plan.query.field)
    if field is None or not field.postings.has_positions:
        return _no_rows(plan, out, source, target, scale)
    weight, flat_score = plan.weight if scale is not None else None, 0.0
    if weight and _is_flat(out, query.field, weight):
        flat_score, weight = _flat_score(weight), None
    slop = min(query.slop, 1 << 31) if len(query.slots) > 1 else 0
    # An exact phrase is no more frequent than any of its slots, so their mean score bounds it.
    # A sloppy one is no more frequent than all of them together.
    bound_weight = weight.weight * (scale or 0) / (1 if slop else len(query.slots)) if weight else 0.0
    _combine(plan.candidates, out, source, target + 1, None)
    first = out.term_count
    for slot, (texts, group) in enumerate(zip(query.slots, _repeat_groups(query.slots), strict=True)):
        for text in texts:
            out.term(query.field, text, weight, bound_weight, (slot, query.positions[slot], group))
    out.slot_count, x = max(out.slot_count, target + 2), weight.weight if weight else 0.0
    out.step(layout.PHRASE, target, target + 1, weight is not None, first, out.term_count, slop, x=x)
    return 0.0 if weight else _score_all(out, target, scale, flat_score)


def _repeat_groups(slots: Sequence[Sequence[str]]) -> list[int]:
    """A number shared by the slots that have terms in common, and ABSENT for the others."""
    groups, first_slot = [ABSENT] * len(slots), dict[str, int]()
    for slot, texts in enumerate(slots):
        for earlier in {first_slot.setdefault(text, slot) for text in texts} - {slot}:
            joined = {groups[earlier], groups[slot]} - {ABSENT}
            groups = [slot if group in joined else group for group in groups]
            groups[earlier] = groups[slot] = slot
    return groups


@_emits(physical.IndexLookup)
def _index_lookup(
    plan: physical.IndexLookup | physical.ColumnScan,
    out: ProgramWriter,
    source: int,
    target: int,
    scale: Scale,
) -> float:
    out.given_bits(lookup_rows(plan.query, out.searcher, out.leaf), target, source)
    return _score_all(out, target, scale)


@_emits(physical.ColumnScan)
def _column_scan(
    plan: physical.ColumnScan, out: ProgramWriter, source: int, target: int, scale: Scale
) -> float:
    query, out.portable = plan.query, False
    column = out.searcher.column(out.leaf, query.field)
    if column is None or column.starts is not None or column is not out.leaf.segment.columns.get(query.field):
        return _index_lookup(plan, out, source, target, scale)
    first, end = column.ordinal_range(query.low, query.high, query.include_low, query.include_high)
    if first == end:
        return _no_rows(plan, out, source, target, scale)
    ords, least, greatest = out.addresses.column(query.field)
    out.step(
        layout.COLUMN, target, source, False, ords, column.ords.itemsize, first, end - 1, least, greatest
    )
    out.work += out.leaf.segment.row_count // 4
    return _score_all(out, target, scale)


@_emits(physical.Computed)
def _computed(plan: physical.Computed, out: ProgramWriter, source: int, target: int, scale: Scale) -> float:
    matches = compute(plan.query, Run(plan, out.searcher, out.leaf, out.within()))
    if isinstance(matches, Scored):
        out.given_scores(matches, target, source, scale)
        return 0.0
    out.given_bits(matches, target, source)
    return _score_all(out, target, scale, plan.boost)


@_emits(physical.Combine)
def _combine(plan: physical.Combine, out: ProgramWriter, source: int, target: int, scale: Scale) -> float:
    tally, clause_slot, scored = target + 1, target + 2, scale is not None
    out.slot_count = max(out.slot_count, clause_slot + 1)
    narrows = bool(plan.must or plan.filter or plan.excluded)
    out.step(layout.FILL, target, source, scored and not narrows)
    outer, exits, ceiling = out.within, [], 0.0
    if narrows:
        out.within = narrowed = _Narrowed(plan, out, outer)
        if scored and plan.must:
            out.step(layout.CLEAR, tally, target)
        for clause in plan.required:
            counts = scored and clause in plan.must
            ceiling += counts * emit(clause, out, target, clause_slot, scale if counts else None)
            exits.append(out.jump(layout.KEEP, target, clause_slot))
            if counts:
                out.step(layout.ADD, tally, clause_slot, True)
        for clause in plan.excluded:
            emit(clause, out, target, clause_slot, None)
            out.step(layout.DROP, target, clause_slot)
        if narrowed.rows is not None:  # A clause has answered for these rows alone, so no others may stay.
            out.given_bits(narrowed.rows, clause_slot, target)
            exits.append(out.jump(layout.KEEP, target, clause_slot))
        _score_all(out, target, scale)
        if scored and plan.must:
            out.step(layout.TOTAL, target, tally, True)
    ceiling = float32(ceiling)
    if plan.min_optional or (scored and plan.optional):
        if not plan.min_optional:
            exits.append(out.jump(layout.IF_SCORING, target, target))
        ceiling += float32(sum(_tally(plan.optional, out, target, scale, plan.min_optional)))
        if scored:
            out.step(layout.TOTAL, target, tally, True)
    out.land(exits)
    out.within = outer
    return float32(ceiling)


def _tally(
    clauses: Sequence[Operator], out: ProgramWriter, target: int, scale: Scale, least: int
) -> list[float]:
    """Run `clauses` on the rows of `target` into the tally above it, and keep those that `least` match."""
    tally, clause_slot, ceilings = target + 1, target + 2, []
    out.step(layout.CLEAR, tally, target)
    for clause in clauses:
        if clause.cost:
            ceilings.append(emit(clause, out, target, clause_slot, scale))
            out.step(layout.ADD, tally, clause_slot, scale is not None, least > 1)
    if least:
        out.step(layout.AT_LEAST, target, tally, False, least)
    return ceilings


class _Narrowed:
    """The rows that pass the clauses that cannot fail. A script sees no others, and may rely on a filter."""

    def __init__(self, plan: physical.Combine, out: ProgramWriter, outer: Callable[[], U64]) -> None:
        self.plan, self.searcher, self.leaf, self.outer = plan, out.searcher, out.leaf, outer
        self.rows: U64 | None = None

    def __call__(self) -> U64:
        if self.rows is None and _may_fail(self.plan):
            self.rows = self.searcher.matching(_superset(self.plan), self.leaf, self.outer())
        return self.outer() if self.rows is None else self.rows


def _superset(plan: Operator) -> Operator:
    """An operator that cannot fail, and matches at least what `plan` does."""
    if not _may_fail(plan):
        return plan
    if isinstance(plan, physical.Combine):
        filters = tuple(map(_superset, plan.must + plan.filter))
        optional = tuple(map(_superset, plan.optional))
        excluded = tuple([clause for clause in plan.excluded if not _may_fail(clause)])
        return physical.Combine(plan.query, plan.cost, (), filters, optional, excluded, plan.min_optional)
    only_rescores = hasattr(plan.query, "may_fail") and hasattr(plan.query, "query")
    if only_rescores or isinstance(plan, physical.Constant | physical.Demote):
        return _superset(plan.inputs[0])
    return physical.AllRows(MatchAll(), plan.cost)


def _may_fail(plan: Operator) -> bool:
    return any(getattr(part.query, "may_fail", False) for part in plan.walk())


@_emits(physical.BestOf)
def _best_of(plan: physical.BestOf, out: ProgramWriter, source: int, target: int, scale: Scale) -> float:
    out.slot_count = max(out.slot_count, target + 3)
    out.step(layout.FILL, target, source)
    ceilings = _tally(plan.clauses, out, target, scale, 1)
    out.step(layout.BEST, target, target + 1, scale is not None, x=plan.tie_breaker)
    best = max(ceilings, default=0.0)
    return float32(best + (sum(ceilings) - best) * plan.tie_breaker)


@_emits(physical.Demote)
def _demote(plan: physical.Demote, out: ProgramWriter, source: int, target: int, scale: Scale) -> float:
    if scale is None:
        return emit(plan.positive, out, source, target, None)
    most = max(plan.factor, 1.0) * plan.boost
    ceiling = emit(plan.positive, out, source, target, scale * most)
    out.slot_count = max(out.slot_count, target + 2)
    only_matching = out.jump(layout.IF_SCORING, target, target)
    emit(plan.negative, out, target, target + 1, None)
    out.step(layout.SCALE, target, target + 1, True, x=plan.factor, y=plan.boost)
    out.land([only_matching])
    return float32(ceiling * most)
