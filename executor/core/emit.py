"""The steps for each operator.

An emitter leaves in slot `target` the rows of slot `source` that match, and may use the slots above.
`scale` is None if no score is needed, and otherwise the most that the operators above multiply it by.
It returns the most that the operator can score without its bounding terms and given scores.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from esplan.executor.bm25 import term_score
from esplan.executor.computed import Run, Scored, compute
from esplan.executor.core import layout
from esplan.executor.core.addresses import addresses_of
from esplan.executor.core.layout import ABSENT
from esplan.executor.core.program import ProgramWriter
from esplan.executor.lookups import lookup_rows
from esplan.planner import physical
from esplan.planner.physical import Operator
from esplan.planner.similarity import TermWeight
from esplan.planner.tree import MatchAll
from esplan.runtime import bitsets
from esplan.runtime.arrays import U64
from esplan.schema.numbers import float32
from esplan.storage.snapshot import Leaf

if TYPE_CHECKING:
    from esplan.executor.searcher import Searcher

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
    if (bits := out.filter_cache.matches(out.searcher, plan, out.leaves)) is None:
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
    return not out.frequencies and (weight.similarity.type == "boolean" or out.field(field).uniform)


@lru_cache(maxsize=256)
def _flat_score(weight: TermWeight) -> float:
    return float(term_score(weight, 1, 1))


@_emits(physical.PhraseScan)
def _phrase(plan: physical.PhraseScan, out: ProgramWriter, source: int, target: int, scale: Scale) -> float:
    query = plan.query
    if not out.field(query.field).has_positions:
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
    out.given_bits([lookup_rows(plan.query, out.searcher, leaf) for leaf in out.leaves], target, source)
    return _score_all(out, target, scale)


@_emits(physical.ColumnScan)
def _column_scan(
    plan: physical.ColumnScan, out: ProgramWriter, source: int, target: int, scale: Scale
) -> float:
    query = plan.query
    if not all(_can_scan(query.field, out.searcher, leaf) for leaf in out.leaves):
        return _index_lookup(plan, out, source, target, scale)
    limits = query.low, query.high, query.include_low, query.include_high
    for leaf in out.leaves:
        column = leaf.segment.columns.get(query.field)
        first, end = column.ordinal_range(*limits) if column else (0, 0)
        if column and first < end:
            (ords, *bounds), size = addresses_of(leaf.segment).column(query.field), column.ords.itemsize
            out.step(layout.COLUMN, target, source, False, ords, size, first, end - 1, *bounds)
            out.work += leaf.segment.row_count // 4
        else:
            out.step(layout.CLEAR, target, source)
    out.vary()
    return _score_all(out, target, scale)


def _can_scan(name: str, searcher: Searcher, leaf: Leaf) -> bool:
    """Whether the field has no values there, or a stored column with at most one a row."""
    if (column := searcher.column(leaf, name)) is None:
        return name not in leaf.segment.postings and name not in leaf.segment.columns
    return column.starts is None and column is leaf.segment.columns.get(name)


@_emits(physical.Computed)
def _computed(plan: physical.Computed, out: ProgramWriter, source: int, target: int, scale: Scale) -> float:
    found = [
        compute(plan.query, Run(plan, out.searcher, leaf, within))
        for leaf, within in zip(out.leaves, out.withins(), strict=True)
    ]
    bits = [matches for matches in found if not isinstance(matches, Scored)]
    if len(bits) == len(found):
        out.given_bits(bits, target, source)
        return _score_all(out, target, scale, plan.boost)
    out.given_scores([_with_scores(matches, plan.boost) for matches in found], target, source, scale)
    return 0.0


def _with_scores(matches: U64 | Scored, score: float) -> Scored:
    if isinstance(matches, Scored):
        return matches
    rows = bitsets.to_docs(matches)
    return Scored(rows, np.full(len(rows), score, np.float32))


@_emits(physical.Combine)
def _combine(plan: physical.Combine, out: ProgramWriter, source: int, target: int, scale: Scale) -> float:
    tally, clause_slot, scored = target + 1, target + 2, scale is not None
    out.slot_count = max(out.slot_count, clause_slot + 1)
    narrows = bool(plan.must or plan.filter or plan.excluded)
    out.step(layout.FILL, target, source, scored and not narrows)
    outer, exits, ceiling = out.withins, [], 0.0
    if narrows:
        out.withins = narrowed = _Narrowed(plan, out, outer)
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
    out.withins = outer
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

    def __init__(
        self, plan: physical.Combine, out: ProgramWriter, outer: Callable[[], Sequence[U64]]
    ) -> None:
        self.plan, self.searcher, self.leaves, self.outer = plan, out.searcher, out.leaves, outer
        self.rows: Sequence[U64] | None = None

    def __call__(self) -> Sequence[U64]:
        if self.rows is None and _may_fail(self.plan):
            safe, pairs = _superset(self.plan), zip(self.leaves, self.outer(), strict=True)
            self.rows = [self.searcher.matching(safe, leaf, within) for leaf, within in pairs]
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
