"""The lint rule that needs data: a term whose IDF differs enough between shards to reorder the hits."""

from collections.abc import Sequence
from dataclasses import replace

from esplan.engine.insight.inquiry import DFS, Inquiry
from esplan.executor.statistics import TermStatistics
from esplan.grammar.diagnostics import Diagnostic
from esplan.planner.lint import Rule
from esplan.planner.lint.rules.shard_idf import rule
from esplan.planner.outline.parts import parts_of
from esplan.planner.similarity import idf

_HITS_NAMED = 10


def lint_with_data(inquiry: Inquiry, rules: Sequence[Rule] = (rule,)) -> list[Diagnostic]:
    if rule not in rules:
        return []
    if len(inquiry.views) < 2 or inquiry.options.search_type == DFS or not inquiry.fleet.compiled.size:
        return []
    spreads = _idfs_by_term(inquiry)
    term = max(spreads, key=lambda term: max(spreads[term]) - min(spreads[term]), default=None)
    if term is None or max(spreads[term]) == min(spreads[term]):
        return []
    local = _ranking(inquiry)
    shared = _ranking(replace(inquiry, options=inquiry.options._replace(search_type=DFS)))
    first = next((rank for rank, (a, b) in enumerate(zip(local, shared, strict=False)) if a != b), None)
    if first is None:
        return []
    start = 0 if first < _HITS_NAMED else first
    own, other = (
        ", ".join(id for _, id in ranking[start : start + _HITS_NAMED]) for ranking in (local, shared)
    )
    low, high, where = min(spreads[term]), max(spreads[term]), f" from rank {start + 1}" if start else ""
    message = (
        f"the idf of `{term}` runs from {low:.2f} to {high:.2f} between shards, "
        f"which reorders the hits{where}: [{own}], and under {DFS} [{other}]"
    )
    at = ("retriever" if "retriever" in inquiry.body else "query",)
    return [Diagnostic("warning", rule.code, message, at, help=f"use one shard, or `search_type={DFS}`")]


def _idfs_by_term(inquiry: Inquiry) -> dict[str, list[float]]:
    """On the shards that hold the term."""
    found: dict[str, list[float]] = {}
    for place in range(len(inquiry.views)):
        fields, doc_freqs = _scoring_statistics(inquiry, place)
        for (field, text), doc_freq in doc_freqs.items():
            if doc_freq and field in fields:
                documents = fields[field].doc_count
                found.setdefault(f"{field}:{text}", []).append(idf(min(doc_freq, documents), documents))
    return found


def _scoring_statistics(inquiry: Inquiry, place: int) -> TermStatistics:
    searcher = inquiry.searcher(place)
    for part in parts_of(inquiry.fleet.searches[place].compiled):
        searcher.plan(part.query, scores=part.scored)
    return searcher.seen_statistics


def _ranking(inquiry: Inquiry) -> list[tuple[str, str]]:
    return [(hit["_index"], hit.get("_id", "")) for hit in inquiry.response()["hits"]["hits"]]
