"""How a shard collects its hits, and why."""

from enum import Enum

from esplan.planner import physical
from esplan.planner.physical import Operator
from esplan.planner.sort import ByDoc, ByField, Sort, needs_scores

# Tactics for the best hits by score, as numbers that a kernel can read. All find the same hits.
BOUND_FIRST, MATCH_FIRST, SCORE_ALL = 0, 1, 2
ROWS_PER_PHRASE = 3  # Few phrases are in more than one of so many rows of their rarest term.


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


def choose_tactic(plan: Operator, count_up_to: int) -> int:
    if type(plan) is physical.PhraseScan and plan.cost <= ROWS_PER_PHRASE * count_up_to:
        return SCORE_ALL
    if type(plan) is physical.Combine and len(plan.must) > 1:
        return MATCH_FIRST if set(map(type, plan.inputs)) == {physical.TermScan} else BOUND_FIRST
    return BOUND_FIRST


def strategy_reason(strategy: Strategy, plan: Operator, count_up_to: int) -> str:
    if strategy is Strategy.BY_SCORE:
        return _pruning_reason(plan, choose_tactic(plan, count_up_to))
    return {
        Strategy.COUNT: "no hits are wanted, so matches are counted 64 at a time and never scored",
        Strategy.DOC_ORDER: "the first matches are the hits, so the search ends with them",
        Strategy.SORT_SKIPPING: "the first key's index is read in value order until the page is full",
        Strategy.SORT_ALL: "the first key has no index in this order, so every match is compared",
    }[strategy]


def _pruning_reason(plan: Operator, tactic: int) -> str:
    if tactic == SCORE_ALL:
        return "counting the matches compares their positions anyway, so each is scored as it is found"
    if tactic == MATCH_FIRST:
        return "few rows hold all the terms, so those are found first, and scored only if they can compete"
    weighted = (physical.TermScan, physical.PhraseScan)
    if any(isinstance(part, weighted) and part.weight for part in plan.walk()):
        return "the most promising windows come first, and rows that cannot compete are not scored"
    if any(isinstance(part, physical.Computed) and part.scores for part in plan.walk()):
        return "matches are worked out for the whole segment, and the best windows come first"
    return "the score has a constant bound, so the search ends once the page is full of hits that reach it"
