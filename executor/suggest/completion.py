"""The completion suggester: the weightiest inputs that begin like the user's text."""

from __future__ import annotations

import heapq
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from os.path import commonprefix
from typing import NamedTuple

import numpy as np

from esplan.executor.searcher import Searcher
from esplan.executor.suggest.edits import EditRows
from esplan.executor.suggest.inputs import Input, Inputs, inputs_of
from esplan.grammar.suggest import CompletionSuggester, FuzzyCompletion
from esplan.planner.suggest import CompletionPlan
from esplan.runtime import bitsets
from esplan.runtime.json import Json
from esplan.runtime.patience import PYTHON_STEP, spend
from esplan.storage.snapshot import Leaf

Run = tuple[int, int, int]  # A first input, an end, and a boost. A boost of 0 is none.


class Option(NamedTuple):
    negated_score: float
    text: str
    doc: int
    contexts: tuple[tuple[str, str], ...]


def completions(plan: CompletionPlan, searcher: Searcher) -> list[Option]:
    """The best options, one for a document."""
    streams = []
    for leaf in searcher.leaves:
        inputs = inputs_of(leaf.segment, plan.field, searcher.mapping.analysis)
        streams += [_ranked(plan, leaf, inputs, run) for run in _runs(plan, inputs.keys)]
    chosen: dict[int, Option] = {}
    texts: set[str] = set()
    for option in heapq.merge(*streams):
        if option.doc not in chosen and not (plan.model.skip_duplicates and option.text in texts):
            chosen[option.doc] = option
            texts.add(option.text)
            if len(chosen) >= (plan.model.shard_size or plan.model.size):
                break
    return list(chosen.values())


def _ranked(plan: CompletionPlan, leaf: Leaf, inputs: Inputs, run: Run) -> Iterator[Option]:
    first, end, boost = run
    spend((end - first) * (PYTHON_STEP if plan.contexts else 50))
    places = first + np.flatnonzero(bitsets.contains(leaf.live, inputs.rows[first:end]))
    ranked = (inputs.entries[place] for place in places[np.argsort(inputs.ranks[places])])
    options = (option for entry in ranked if (option := _option(plan, entry, leaf.base, boost)))
    return iter(sorted(options)) if plan.contexts else options


def _option(plan: CompletionPlan, entry: Input, base: int, boost: int) -> Option | None:
    met = {
        (name, value): wanted.boost
        for name, wanted in sorted(plan.contexts, key=lambda context: context[1].boost)
        for value in entry.contexts.get(name, ())
        if value == wanted.context or (wanted.prefix and value.startswith(wanted.context))
    }
    if plan.contexts and not met:
        return None
    factor = boost + max(met.values(), default=0)
    score = entry.weight * factor or entry.weight or factor
    return Option(
        -float(np.float32(score)),
        entry.text,
        base + entry.row,
        tuple(sorted(met, key=lambda c: (-met[c], c))),
    )


def _runs(plan: CompletionPlan, keys: list[str]) -> Iterator[Run]:
    if plan.automaton:
        spend(len(keys) * PYTHON_STEP)
        flags = [plan.automaton.longest_match(key) >= 0 for key in keys]
        edges = iter(np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist())
        yield from ((first, end, 0) for first, end in zip(edges, edges, strict=True))
    for prefix in plan.prefixes:
        if plan.model.fuzzy:
            yield from _fuzzy_runs(keys, prefix, plan.model.fuzzy)
        else:
            yield bisect_left(keys, prefix), _end_of(keys, prefix), 0


def _end_of(keys: list[str], prefix: str) -> int:
    return bisect_left(keys, prefix + "\U0010ffff")


def _fuzzy_runs(keys: list[str], prefix: str, fuzzy: FuzzyCompletion) -> Iterator[Run]:
    """Walk the keys as a trie, down to where each branch first comes near enough.

    The boost is the length of what the branch and the prefix have in common.
    """

    def units(text: str) -> str:
        return text if fuzzy.unicode_aware else text.encode().decode("latin-1")

    wanted = units(prefix)
    exact = len(wanted) <= fuzzy.prefix_length or len(wanted) < fuzzy.min_length
    fixed = wanted if exact else wanted[: fuzzy.prefix_length]
    pending = [("", 0, len(keys), EditRows.start(wanted[len(fixed) :], swaps=fuzzy.transpositions))]
    while pending:
        path, at, end, rows = pending.pop()
        if len(units(path)) >= len(fixed) and rows.distance <= fuzzy.edits:
            yield at, end, len(commonprefix([units(path), wanted]))  # noqa: RUF071
            continue
        at = bisect_left(keys, path + "\0", at, end)
        while at < end:
            spend(len(wanted) * PYTHON_STEP)
            branch = keys[at][: len(path) + 1]
            following, read = max(_end_of(keys, branch), at + 1), units(branch)
            if read[: len(fixed)] == fixed[: len(read)]:
                grown = rows.after(read[len(fixed) + len(rows.text) :])
                if min(grown.row) <= fuzzy.edits:
                    pending.append((branch, at, following, grown))
            at = following


def describe(option: Option, hit: Json) -> Json:
    described = {"text": option.text, **hit, "_score": np.float32(-option.negated_score)}
    for name, value in option.contexts:
        described.setdefault("contexts", {}).setdefault(name, []).append(value)
    return described


def best(model: CompletionSuggester, options: Sequence[Json]) -> list[Json]:
    ranked = sorted(options, key=lambda option: (-option["_score"], option["text"]))
    if not model.skip_duplicates:
        return ranked
    firsts: dict[str, Json] = {}
    for option in ranked:
        firsts.setdefault(option["text"], option)
    return list(firsts.values())
