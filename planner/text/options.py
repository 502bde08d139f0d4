"""How text becomes a tree, whichever query it came from."""

from dataclasses import dataclass
from typing import NamedTuple

from esplan.planner.context import Context
from esplan.planner.tree import MatchNone, Query
from esplan.runtime.errors import EsplanError
from esplan.schema.analysis import Analyzer

NO_TERMS = MatchNone("Matching no documents because no terms present")


class Fuzzing(NamedTuple):
    """The keywords of `fuzzy_query`."""

    fuzziness: str
    prefix_length: int
    max_expansions: int
    transpositions: bool
    rewrite: str | None = None


@dataclass(slots=True)
class TextOptions:
    analyzer: Analyzer | None = None
    """In place of each field's own."""
    all_required: bool = False
    minimum_should_match: str | None = None
    fuzzing: Fuzzing | None = None
    lenient: bool = False
    """A value that a field cannot read matches nothing there, and is no error."""
    no_terms: Query | None = None
    """What stands for a text that analysis leaves nothing of. None drops the clause."""
    synonym_phrases: bool = True
    slop: int = 0
    max_expansions: int = 50
    keep_gaps: bool = True
    """Whether a removed word still takes up its position in a phrase."""


def named_analyzer(name: str | None, ctx: Context, key: str = "analyzer") -> Analyzer | None:
    if name is None:
        return None
    try:
        return ctx.mapping.analysis.analyzer(name)
    except EsplanError as error:
        if error.code != "unknown-analyzer":
            raise
        kind = ctx.query.kind if ctx.query else "query"
        raise ctx.fault(f"[{kind}] {key} [{name}] not found", key, code=error.code, help=error.help) from None
