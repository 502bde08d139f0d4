"""A phrase whose last word is still being typed."""

from dataclasses import dataclass

from esplan.planner.context import Context
from esplan.planner.tree import Phrase, Query
from esplan.schema.fields import FieldType


@dataclass(frozen=True, slots=True)
class PhrasePrefix(Query):
    """As Phrase, but the last slot holds prefixes, which stand for their first `max_expansions` terms."""

    field: str
    slots: tuple[tuple[str, ...], ...]
    positions: tuple[int, ...]
    slop: int = 0
    max_expansions: int = 50

    def ending_in(self, texts: tuple[str, ...]) -> Phrase:
        return Phrase(self.field, (*self.slots[:-1], texts), self.positions, self.slop)

    def __str__(self) -> str:
        return str(self.ending_in(tuple(f"{prefix}*" for prefix in self.slots[-1])))


def phrase_prefix_query(
    field: FieldType,
    slots: tuple[tuple[str, ...], ...],
    positions: tuple[int, ...],
    ctx: Context,
    *,
    slop: int = 0,
    max_expansions: int = 50,
) -> Query:
    if field.kind != "text":
        reason = f"Can only use phrase prefix queries on text fields - not on [{field.name}] which is of type"
        raise ctx.fault(f"{reason} [{field.type}]", code="wrong-type")
    return PhrasePrefix(field.name, slots, positions, slop, max_expansions)
