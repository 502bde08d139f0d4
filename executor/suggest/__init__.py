"""Suggesters: each shard offers options, and the coordinator keeps the best."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from esplan.executor.searcher import Searcher
from esplan.executor.suggest import completion, term
from esplan.planner.suggest import SuggestPlan, TermPlan
from esplan.runtime.arrays import I64
from esplan.runtime.json import Json

Partial: TypeAlias = dict[str, dict[tuple[str, int, int], list[Json]]]  # name -> entry -> options
Fetch: TypeAlias = Callable[[I64], list[Json]]


def suggest(plan: SuggestPlan, searcher: Searcher, fetch: Fetch) -> Partial:
    """One shard's options. `fetch` gives the hits of shard-wide documents, as the request wants them."""
    partial: Partial = {}
    for name, part in plan.items():
        if isinstance(part, TermPlan):
            partial[name] = {entry: term.corrections(part, entry.text, searcher) for entry in part.entries}
        else:
            found = completion.completions(part, searcher)
            hits = fetch(np.array([option.doc for option in found], np.int64)) if found else []
            partial[name] = {part.entries[0]: list(map(completion.describe, found, hits))}
    return partial


def reduce(plan: SuggestPlan, partials: Sequence[Partial], typed_keys: bool = False) -> Json:
    """The response's `suggest`. `partials` are in the order of their shards."""
    response: Json = {}
    for name, part in plan.items():
        entries = []
        for entry in part.entries:
            options = [option for partial in partials for option in partial[name].get(entry, ())]
            best = (
                term.best(part.model, options)
                if isinstance(part, TermPlan)
                else completion.best(part.model, options)
            )
            entries.append({**entry._asdict(), "options": best[: part.model.size]})
        kind = "term" if isinstance(part, TermPlan) else "completion"
        response[f"{kind}#{name}" if typed_keys else name] = entries
    return response
