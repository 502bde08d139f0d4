"""The node for fields whose values are themselves ranges."""

from dataclasses import dataclass

from esplan.planner.tree import Query, Range


@dataclass(frozen=True, slots=True)
class RangeRelation(Query):
    """One of a document's ranges `intersects`, `contains` or lies `within` the closed range `asked`."""

    asked: Range
    relation: str

    def __str__(self) -> str:
        return f"{self.relation}({self.asked})"
