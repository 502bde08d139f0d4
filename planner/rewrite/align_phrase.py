"""A phrase starts at its first word."""

from dataclasses import replace

from esplan.planner.tree import Phrase, Query


def align_phrase(node: Phrase, scored: bool) -> Query:
    """Words that analysis removed from its start ask nothing of a document."""
    if not (first := node.positions[0]):
        return node
    return replace(node, positions=tuple(position - first for position in node.positions))
