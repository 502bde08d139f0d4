"""What the planner may ask about a shard. It never sees a segment."""

from typing import NamedTuple, Protocol, TypeAlias

from esplan.planner.tree import Exists, Ids, Query, Range, TermSet, ValueSet

Lookup: TypeAlias = Range | ValueSet | TermSet | Exists | Ids


class FieldTotals(NamedTuple):
    doc_count: int
    """Documents with the field, deleted ones included."""
    total_freq: int
    """Tokens in them."""


class Statistics(Protocol):
    @property
    def known(self) -> bool:
        """False where there is only a mapping, and every figure is a stand-in."""

    @property
    def row_count(self) -> int: ...

    def doc_freq(self, field: str, text: str) -> int:
        """The rows of this shard that hold the term."""

    def rows_matching(self, query: Lookup) -> int:
        """At least as many as match, and 0 if none does."""

    def field_totals(self, field: str) -> FieldTotals:
        """For scoring: those of all shards after a DFS phase, and otherwise this shard's."""

    def scoring_doc_freq(self, field: str, text: str, local: int) -> int:
        """For scoring: after a DFS phase, the sum of every shard's `local`; otherwise `local`."""

    def expand(self, query: Query) -> Query:
        """`query` with the terms or documents that it stands for here, or else `query` itself."""


class NoStatistics:
    """For planning from a mapping alone."""

    known = False
    row_count = 1

    def doc_freq(self, field: str, text: str) -> int:
        return 1

    def rows_matching(self, query: Lookup) -> int:
        return 1

    def field_totals(self, field: str) -> FieldTotals:
        return FieldTotals(1, 1)

    def scoring_doc_freq(self, field: str, text: str, local: int) -> int:
        return local

    def expand(self, query: Query) -> Query:
        return query
