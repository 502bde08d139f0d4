"""The keys under which the completion suggester files an input."""

from collections import defaultdict
from typing import Any

from esplan.schema.analysis.analyzer import Analyzer

SEPARATOR = "\x1f"
MAX_PATHS = 256


def completion_keys(analyzer: Analyzer, text: str, options: Any) -> tuple[str, ...]:
    """Each way through the tokens, joined into one string as the field's `options` ask."""
    separator = SEPARATOR if options.preserve_separators else ""
    arriving: dict[int, list[str]] = defaultdict(list, {0: [""]})
    node = 0
    for token in analyzer.tokens(text):
        if token.position not in arriving:  # Tokens were removed before it.
            holes = separator * (token.position - node) * options.preserve_position_increments
            arriving[token.position] = [path + holes for path in arriving[node]]
        node = token.position + token.position_length
        room = MAX_PATHS - len(arriving[node])
        arriving[node] += [path + token.term + separator for path in arriving[token.position][:room]]
    return tuple(dict.fromkeys(path.removesuffix(separator) for path in arriving[max(arriving)] if path))
