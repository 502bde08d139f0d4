"""Times and counts for each operator of the plan that ran, in the shape of Elasticsearch's profile."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from time import perf_counter_ns
from typing import TYPE_CHECKING

from esplan.executor.core.layout import AT_LEAST, CALLS, MATCHES, NANOSECONDS, STEP
from esplan.planner import physical
from esplan.planner.physical import Operator
from esplan.runtime.arrays import I64
from esplan.runtime.bitsets import window_count
from esplan.runtime.json import Json

if TYPE_CHECKING:
    from esplan.executor.core.program import ProgramWriter

_STAGES = (
    "create_weight build_scorer next_doc advance match score shallow_advance compute_max_score "
    "set_min_competitive_score count_weight"
)
_LUCENE_NAMES = {
    "MatchAll": "MatchAllDocsQuery",
    "MatchNone": "MatchNoDocsQuery",
    "Bool": "BooleanQuery",
    "DisMax": "DisjunctionMaxQuery",
    "Synonyms": "SynonymQuery",
    "TermSet": "TermInSetQuery",
    "Ids": "TermInSetQuery",
    "Range": "IndexOrDocValuesQuery",
    "ValueSet": "PointInSetQuery",
    "Exists": "FieldExistsQuery",
    "Boosting": "FunctionScoreQuery",
    "Nested": "ESToParentBlockJoinQuery",
    "ScoredDocs": "KnnScoreDocQuery",
}


@dataclass(slots=True)
class _Figures:
    preparing: int = 0
    segments: int = 0
    running: int = 0
    passes: int = 0
    matches: int = 0
    windows: int = 0
    entered: int = 0
    scored: int = 0
    cache_hits: int = 0
    cache_misses: int = 0


class QueryProfiler:
    def __init__(self) -> None:
        self._figures: defaultdict[Operator, _Figures] = defaultdict(_Figures)
        self._spans: defaultdict[ProgramWriter, list[tuple[Operator, int, int]]] = defaultdict(list)

    @contextmanager
    def emitting(self, plan: Operator, out: ProgramWriter) -> Iterator[None]:
        """Around the writing of an operator's steps, which is also when a computed one does its work."""
        first, started = len(out.steps), perf_counter_ns()
        yield
        figures = self._figures[plan]
        figures.preparing += perf_counter_ns() - started
        figures.segments += len(out.leaves)
        self._spans[out].append((plan, first, len(out.steps)))

    def cached(self, plan: Operator, *, hit: bool) -> None:
        self._figures[plan].cache_hits += hit
        self._figures[plan].cache_misses += not hit

    def ran(self, root: Operator, out: ProgramWriter, steps: I64, entered: int, scored: int) -> None:
        for plan, first, end in self._spans.pop(out):
            figures = self._figures[plan]
            figures.running += int(steps[first:end, NANOSECONDS].sum())
            figures.passes += int(steps[first, CALLS])
            figures.matches += int(steps[first:end, MATCHES][_last_selecting(out, first, end)])
        figures = self._figures[root]
        figures.windows += sum([window_count(leaf.segment.row_count) for leaf in out.leaves])
        figures.entered += entered
        figures.scored += scored

    def describe(self, plan: Operator, planning: int = 0) -> Json:
        """One node of `searches[].query`. `planning` is the time that lowering took."""
        if isinstance(plan, physical.Constant) and plan.child.query is plan.query:
            node = self.describe(plan.child, planning)
            return node | {"debug": node["debug"] | _windows(self._figures[plan])}
        figures, name = self._figures[plan], type(plan.query).__name__
        breakdown = dict.fromkeys([f"{stage}{end}" for stage in _STAGES.split() for end in ("", "_count")], 0)
        breakdown |= {"create_weight": planning, "create_weight_count": 1}
        breakdown |= {"build_scorer": figures.preparing, "build_scorer_count": figures.segments}
        breakdown |= {"next_doc": figures.running, "next_doc_count": figures.matches}
        breakdown |= {"advance_count": figures.passes, "score_count": figures.scored}
        debug = {
            "operator": type(plan).__name__,
            "estimated_docs": plan.cost,
            "matched_docs": figures.matches,
        }
        if figures.cache_hits or figures.cache_misses:
            debug |= {"cache_hits": figures.cache_hits, "cache_misses": figures.cache_misses}
        children = () if isinstance(plan, physical.PhraseScan) else plan.inputs
        return {
            "type": _LUCENE_NAMES.get(name, f"{name}Query"),
            "description": str(plan.query),
            "time_in_nanos": planning + figures.preparing + figures.running,
            "breakdown": breakdown,
            "debug": debug | ({"reason": plan.reason} if plan.reason else {}) | _windows(figures),
            **({"children": [self.describe(child) for child in children]} if children else {}),
        }


def _windows(figures: _Figures) -> Json:
    if figures.windows:
        return {"windows": figures.windows, "windows_skipped": figures.windows - figures.entered}
    return {}


def _last_selecting(out: ProgramWriter, first: int, end: int) -> int:
    """Of an operator's steps, the last that decides what is in its slot."""
    steps = [STEP.unpack(step)[1:3] for step in out.steps[first:end]]
    slot = min(target for _, target in steps)
    return max(at for at, (op, target) in enumerate(steps) if target == slot and op <= AT_LEAST)
