"""scripted_metric."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from esplan.executor.aggregations import grouped
from esplan.executor.aggregations.base import Aggregator, Piece, Reduction, runs
from esplan.executor.aggregations.scope import Scope
from esplan.planner.aggregations.metrics import ScriptedMetric
from esplan.runtime.json import Json
from esplan.runtime.patience import PYTHON_STEP, spend
from esplan.runtime.ragged import changes


@runs(ScriptedMetric)
class ScriptedMetricAggregator(Aggregator[ScriptedMetric]):
    def collect(self, scope: Scope) -> list[Any]:
        from esplan.executor.scripts.rows import for_each

        node, searcher = self.node, scope.shard.searcher
        spend(scope.size * 50 * PYTHON_STEP)
        states: list[dict[Any, Any]] = [{} for _ in range(scope.size)]
        if node.init:
            for state in states:
                node.init.run(state=state)
        for index, (leaf, members) in enumerate(zip(searcher.leaves, scope.members, strict=True)):
            rows, groups = members.where(members.groups.argsort(kind="stable"))
            starts = grouped.starts(groups, scope.size).tolist()
            for group in groups[changes(groups)].tolist():
                own = rows[starts[group] : starts[group + 1]]
                scores = scope.shard.scores(index, own) if node.map.needs_score else None
                for_each(node.map, searcher, leaf, own, scores, state=states[group])
        return [node.combine.run(state=state) for state in states]

    def reduce(self, pieces: Sequence[Piece], size: int, reduction: Reduction) -> list[Json]:
        from esplan.planner.scripts.values import to_json

        spend(size * 50 * PYTHON_STEP)
        by_target: list[list[Any]] = [[] for _ in range(size + 1)]
        for states, targets in pieces:
            for state, target in zip(states, targets.tolist(), strict=True):
                by_target[target].append(state)
        return [
            {"value": to_json(self.node.reduce.run(states=states)) if states else None}
            for states in by_target[:-1]
        ]
