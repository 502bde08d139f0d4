"""Prefixes, and patterns of `*` and `?`."""

import re
from collections.abc import Callable
from functools import lru_cache

from esplan.grammar.automata.automaton import Automaton
from esplan.grammar.automata.determinize import determinize
from esplan.grammar.automata.expressions import (
    ANY_CHARACTER,
    ANY_STRING,
    Chain,
    Expression,
    character,
    literal,
)

WILDCARD_TOKEN = re.compile(r"\\?.", re.DOTALL)  # A backslash at the very end stands for itself.
WILDCARDS: dict[str, Expression] = {"*": ANY_STRING, "?": ANY_CHARACTER}


@lru_cache(maxsize=64)
def prefix_automaton(prefix: str, case_insensitive: bool = False) -> Automaton:
    return determinize(Chain((literal(prefix, case_insensitive), ANY_STRING)))


@lru_cache(maxsize=64)
def wildcard_automaton(pattern: str, case_insensitive: bool = False) -> Automaton:
    tokens = WILDCARD_TOKEN.findall(pattern)
    parts = (WILDCARDS.get(token) or character(token[-1], case_insensitive) for token in tokens)
    return determinize(Chain(tuple(parts)))


def escape_wildcards(text: str) -> str:
    """The pattern that matches `text` alone."""
    return re.sub(r"[*?\\]", r"\\\g<0>", text)


def normalize_literals(pattern: str, normalize: Callable[[str], str]) -> str:
    """The pattern with `normalize` applied between its wildcards and escapes."""
    parts = re.split(r"(\\.|[?*])", pattern)
    return "".join(part if index % 2 else normalize(part) for index, part in enumerate(parts))
