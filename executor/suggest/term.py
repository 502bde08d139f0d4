"""The term suggester: the field's terms that are a few edits from a word."""

import math
from collections.abc import Sequence

import numpy as np

from esplan.executor.dictionary.expansion import Expansion, expansions
from esplan.executor.searcher import Searcher
from esplan.executor.suggest.edits import EditRows
from esplan.grammar.suggest import TermSuggester
from esplan.planner.context import MAX_CLAUSES
from esplan.planner.queries.fuzzy import Fuzzy
from esplan.planner.suggest import TermPlan
from esplan.runtime.json import Json


def corrections(plan: TermPlan, word: str, searcher: Searcher) -> list[Json]:
    model = plan.model
    if len(word) < model.min_word_length:
        return []
    size = model.shard_size or max(model.size, 5)
    inspections = size * model.max_inspections
    found: dict[str, Expansion] = {}
    for edits in range(1, model.max_edits + 1):
        query = Fuzzy(plan.field.name, word, edits, max(model.prefix_length, edits - 1))
        near = _eligible(model, word, expansions(query, searcher.leaves, MAX_CLAUSES), searcher)
        found |= {term.text: term for term in sorted(near, key=lambda term: -term.boost)[:inspections]}
        if len(found) >= inspections:
            break
    options = [{"text": text, "score": np.float32(t.boost), "freq": t.doc_freq} for text, t in found.items()]
    return best(model, options)[:size]


def _eligible(model: TermSuggester, word: str, near: list[Expansion], searcher: Searcher) -> list[Expansion]:
    """Those that are common and close enough; none if the word itself is too common to be a slip."""
    own = next((term.doc_freq for term in near if term.text == word), 0)
    rows = searcher.row_count
    most = (
        model.max_term_freq
        if model.max_term_freq >= 1
        else math.ceil(float(np.float32(model.max_term_freq)) * rows)
    )
    if own > most or (own and model.suggest_mode == "missing"):
        return []
    floor = int(model.min_doc_freq) if model.min_doc_freq >= 1 else int(model.min_doc_freq * rows) - 1
    floor = max(floor, own if model.suggest_mode == "popular" else 0)
    if model.string_distance == "levenshtein":
        near = [term._replace(boost=_levenshtein_likeness(word, term.text)) for term in near]
    accuracy = np.float32(model.accuracy)
    return [term for term in near if term.text != word and term.doc_freq > floor and term.boost >= accuracy]


def _levenshtein_likeness(word: str, term: str) -> float:
    edits = EditRows.start(word, swaps=False).after(term).distance
    return float(np.float32(1) - np.float32(edits) / np.float32(max(len(word), len(term))))


def best(model: TermSuggester, options: Sequence[Json]) -> list[Json]:
    merged: dict[str, Json] = {}
    for option in options:
        merged.setdefault(option["text"], option | {"freq": 0})["freq"] += option["freq"]
    first, second = ("score", "freq") if model.sort == "score" else ("freq", "score")
    return sorted(merged.values(), key=lambda option: (-option[first], -option[second], option["text"]))
