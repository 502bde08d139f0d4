"""docs/rules.md, from the rules' docstrings. Run this module to print it."""

import sys
import textwrap
from typing import NamedTuple

from esplan.planner.lint.rule import Category, Rule, all_rules

_TITLES: dict[Category, str] = {"wrong": "Silently wrong", "slow": "Slow", "data": "With data"}
_INTRODUCTION = """# Lint rules

[`esplan validate`](validate.md) warns about these requests, which Elasticsearch accepts. Each rule has a
code, and belongs to the category `wrong`, `slow` or `data`. This page is generated from the rules:
`python -m esplan.planner.lint.manual > docs/rules.md`."""


class Entry(NamedTuple):
    prose: str
    breaking: str
    """A request that breaks the rule."""
    keeping: str


def entry_of(rule: Rule) -> Entry:
    *prose, breaking, keeping = _text_of(rule).split("\n\n")
    return Entry("\n\n".join(prose), textwrap.dedent(breaking), textwrap.dedent(keeping))


def rules_page() -> str:
    parts = [_INTRODUCTION]
    for category, title in _TITLES.items():
        parts.append(f"## {title}")
        for rule in all_rules():
            if rule.category == category == "data":  # A request alone cannot show it.
                parts += [f"### {rule.code}", _text_of(rule)]
            elif rule.category == category:
                prose, breaking, keeping = entry_of(rule)
                prose += " It needs a mapping." if rule.needs_mapping else ""
                parts += [f"### {rule.code}", prose, _code(breaking), "Instead:", _code(keeping)]
    return "\n\n".join(parts) + "\n"


def _text_of(rule: Rule) -> str:
    return (sys.modules[rule.module].__doc__ or "").strip()


def _code(json: str) -> str:
    return f"```json\n{json}\n```"


if __name__ == "__main__":
    print(rules_page(), end="")
