"""cross_fields: each term is looked for in several fields, with one document frequency for them all."""

from dataclasses import dataclass

from esplan.planner.context import Context
from esplan.planner.lower import Lowering, lower
from esplan.planner.physical import Operator
from esplan.planner.statistics import Statistics
from esplan.planner.text.graph import Line
from esplan.planner.text.matching import FieldMatcher
from esplan.planner.text.options import TextOptions
from esplan.planner.tree import BlendedTerm, DisMax, Query, Term, best_of, boosted
from esplan.schema.fields import FieldType
from esplan.schema.numbers import float32, java_float


@dataclass(frozen=True, slots=True)
class Blended(Query):
    """The best of some terms, each scored as if it were about as common as the commonest."""

    terms: tuple[Term, ...]
    boosts: tuple[float, ...]
    tie_breaker: float

    def children(self) -> tuple[Query, ...]:
        return self.terms

    def __str__(self) -> str:
        pairs = zip(self.terms, self.boosts, strict=True)
        shown = [f"{term}^{java_float(boost)}" if boost != 1 else str(term) for term, boost in pairs]
        return f"blended(terms:[{', '.join(shown)}])"


@lower.register
def _lower(query: Blended, lowering: Lowering) -> Operator:
    blended = map(BlendedTerm, query.terms, blended_doc_freqs(query.terms, lowering.statistics))
    return lower(DisMax(tuple(map(boosted, blended, query.boosts)), query.tie_breaker), lowering)


def blended_doc_freqs(terms: tuple[Term, ...], statistics: Statistics) -> list[int]:
    """The greatest frequency, plus one for each rank below it, so that the commoner field wins a tie."""
    own = [statistics.doc_freq(term.field, term.text) for term in terms]
    ranked = sorted(set(own) - {0}, reverse=True)
    if len(terms) == 1 or not ranked:
        return own
    totals = [statistics.field_totals(term.field) for term in terms]
    ceiling = min(statistics.row_count, *(t.total_freq for t, df in zip(totals, own, strict=True) if df))
    return [
        df and min(ranked[0] + ranked.index(df), total.doc_count, ceiling)
        for df, total in zip(own, totals, strict=True)
    ]


class BlendedMatcher(FieldMatcher):
    """Fields that share an analyzer, each with its boost."""

    __slots__ = ("members", "tie_breaker")

    def __init__(
        self, fields: dict[FieldType, float], tie_breaker: float, options: TextOptions, ctx: Context
    ) -> None:
        super().__init__(next(iter(fields)), options, ctx)
        self.members = [(FieldMatcher(field, options, ctx), boost) for field, boost in fields.items()]
        self.tie_breaker = tie_breaker

    def term(self, text: str) -> Query:
        return self.synonyms((text,))

    def synonyms(self, texts: tuple[str, ...]) -> Query:
        self.ctx.count_clauses(len(self.members) * len(texts) - 1)
        found = [(member.term(text), boost) for member, boost in self.members for text in texts]
        choices = [boosted(tree, boost) for tree, boost in found if not isinstance(tree, Term)]
        if terms := [(tree, float32(boost)) for tree, boost in found if isinstance(tree, Term)]:
            choices.append(Blended(tuple(t for t, _ in terms), tuple(b for _, b in terms), self.tie_breaker))
        return best_of(choices, self.tie_breaker)

    def phrase(self, line: Line, slop: int) -> Query:
        choices = [boosted(member.phrase(line, slop), boost) for member, boost in self.members]
        return best_of(choices, self.tie_breaker)
