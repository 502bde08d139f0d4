"""How a shard collects its hits, and why."""

from enum import Enum

from esplan.planner import physical
from esplan.planner.physical import Operator
from esplan.planner.sort import ByDoc, ByField, Sort, needs_scores


class Strategy(Enum):
    COUNT = "bitset count"
    BY_SCORE = "MAXSCORE"
    DOC_ORDER = "document order"
    SORT_SKIPPING = "sort skipping"
    SORT_ALL = "sort"


def choose_strategy(sort: Sort, hits_wanted: int) -> Strategy:
    if not hits_wanted:
        return Strategy.COUNT
    if not sort:
        return Strategy.BY_SCORE
    first = sort[0]
    if needs_scores(sort):
        return Strategy.SORT_ALL
    if isinstance(first, ByDoc) and not first.descending:
        return Strategy.DOC_ORDER
    if isinstance(first, ByField) and first.type != "string" and first.missing_is_worst and not first.nested:
        return Strategy.SORT_SKIPPING
    return Strategy.SORT_ALL


def strategy_reason(strategy: Strategy, plan: Operator) -> str:
    if strategy is Strategy.BY_SCORE:
        return _pruning_reason(plan)
    return {
        Strategy.COUNT: "no hits are wanted, so matches are counted 64 at a time and never scored",
        Strategy.DOC_ORDER: "the first matches are the hits, so the search ends with them",
        Strategy.SORT_SKIPPING: "the first key's index is read in value order until the page is full",
        Strategy.SORT_ALL: "the first key has no index in this order, so every match is compared",
    }[strategy]


def _pruning_reason(plan: Operator) -> str:
    weighted = (physical.TermScan, physical.PhraseScan)
    if any(isinstance(part, weighted) and part.weight for part in plan.walk()):
        return "the most promising windows come first, and rows that cannot compete are not scored"
    if any(isinstance(part, physical.Computed) and part.scores for part in plan.walk()):
        return "matches are worked out for the whole segment, and the best windows come first"
    return "the score has a constant bound, so the search ends once the page is full of hits that reach it"
