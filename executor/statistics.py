"""A shard's answers to the planner, and the part of them that a DFS phase shares."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from esplan.executor.lookups import count_rows
from esplan.planner.statistics import FieldTotals, Lookup
from esplan.planner.tree import Query

if TYPE_CHECKING:
    from esplan.executor.searcher import Searcher


class TermStatistics(NamedTuple):
    fields: dict[str, FieldTotals]
    doc_freqs: dict[tuple[str, str], int]

    @classmethod
    def sum(cls, shards: Iterable[TermStatistics]) -> TermStatistics:
        total = cls({}, {})
        for shard in shards:
            for name, own in shard.fields.items():
                docs, tokens = total.fields.get(name, (0, 0))
                total.fields[name] = FieldTotals(docs + own.doc_count, tokens + own.total_freq)
            for term, doc_freq in shard.doc_freqs.items():
                total.doc_freqs[term] = total.doc_freqs.get(term, 0) + doc_freq
        return total


class ShardStatistics:
    """What scoring asks for is noted in the searcher's `seen_statistics`, which is all that DFS needs."""

    known = True

    def __init__(self, searcher: Searcher) -> None:
        self._searcher = searcher
        self._seen = searcher.seen_statistics
        self._global = searcher.global_statistics
        self._field = searcher.atlas.field
        self.row_count = searcher.row_count

    def doc_freq(self, field: str, text: str) -> int:
        return self._field(field).places(text).doc_freq

    def rows_matching(self, query: Lookup) -> int:
        return min(
            sum([count_rows(query, self._searcher, leaf) for leaf in self._searcher.leaves]), self.row_count
        )

    def field_totals(self, field: str) -> FieldTotals:
        totals = self._seen.fields[field] = self._field(field).totals
        return self._global.fields.get(field, totals) if self._global else totals

    def scoring_doc_freq(self, field: str, text: str, local: int) -> int:
        self._seen.doc_freqs[field, text] = local
        if self._global:
            return self._global.doc_freqs.get((field, text), local)
        if not local:
            self.field_totals(field)  # The other shards need these, even where this one lacks the term.
        return local

    def expand(self, query: Query) -> Query:
        return self._searcher.expand(query)
