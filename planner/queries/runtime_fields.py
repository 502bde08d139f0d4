"""Clauses on runtime fields, whose scripts run only on the documents that the other clauses leave."""

from dataclasses import dataclass
from typing import ClassVar

from esplan.planner.tree import Query
from esplan.schema.mapping import Mapping


@dataclass(frozen=True, slots=True)
class OnRuntimeField(Query):
    """It matches and scores as `clause` does."""

    may_fail: ClassVar[bool] = True

    field: str
    clause: Query

    def __str__(self) -> str:
        return str(self.clause)


def mark_runtime_clauses(query: Query, mapping: Mapping) -> Query:
    if isinstance(query, OnRuntimeField):
        return query
    name = getattr(query, "field", "")
    if name in mapping.runtime_fields and not query.children():
        return OnRuntimeField(name, query)
    return query.map_children(lambda child, _: mark_runtime_clauses(child, mapping))
