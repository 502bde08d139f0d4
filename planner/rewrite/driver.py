"""Applies the rules from the leaves up until none fires, and records those that did."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from esplan.planner.rewrite.align_phrase import align_phrase
from esplan.planner.rewrite.deduplicate import deduplicate
from esplan.planner.rewrite.drop_scoring import drop_bool_scoring, drop_scoring
from esplan.planner.rewrite.flatten import flatten, merge_boosts
from esplan.planner.rewrite.fold_constants import fold_constants, fold_empty_child, fold_empty_choices
from esplan.planner.rewrite.tighten import tighten
from esplan.planner.rewrite.unwrap import unwrap_bool, unwrap_dis_max
from esplan.planner.tree import CHILD_ATTRIBUTES, Bool, Boost, Boosting, ConstantScore, DisMax, Phrase, Query

Rule: TypeAlias = Callable[[Any, bool], Query]
"""Takes a node and whether its scores are needed. It returns that very node if it does not apply."""

RULES: Mapping[type[Query], Sequence[Rule]] = {
    Bool: (drop_bool_scoring, fold_constants, unwrap_bool, deduplicate, flatten, tighten),
    DisMax: (drop_scoring, fold_empty_choices, unwrap_dis_max),
    Boost: (drop_scoring, fold_empty_child, merge_boosts),
    ConstantScore: (drop_scoring, fold_empty_child),
    Boosting: (drop_scoring,),
    Phrase: (align_phrase,),
}


class Step(NamedTuple):
    """One rule fired on one node."""

    rule: str
    before: Query
    after: Query


def rewrite(
    tree: Query, needs_scores: bool = True, rules: Mapping[type[Query], Sequence[Rule]] = RULES
) -> tuple[Query, list[Step]]:
    trace: list[Step] = []
    return _rewrite(tree, needs_scores, rules, trace), trace


def _rewrite(
    node: Query, scored: bool, rules: Mapping[type[Query], Sequence[Rule]], trace: list[Step]
) -> Query:
    unscored, always_scored = node.unscored, node.always_scored

    def rewrite_child(child: Query, attribute: str) -> Query:
        if not CHILD_ATTRIBUTES[type(child)] and type(child) not in rules:
            return child
        return _rewrite(
            child, attribute in always_scored or (scored and attribute not in unscored), rules, trace
        )

    node = node.map_children(rewrite_child)
    for rule in rules.get(type(node), ()):
        if (after := rule(node, scored)) is not node:
            trace.append(Step(rule.__name__, node, after))
            return _rewrite(after, scored, rules, trace)
    return node
