"""fuzzy: the terms within a few edits of a text."""

from dataclasses import dataclass

from esplan.grammar.queries.options import allowed_edits
from esplan.grammar.queries.patterns import FuzzyQuery
from esplan.planner.compiler import compiles
from esplan.planner.context import Context
from esplan.planner.queries.patterns import MultiTerm, on_field, require_strings
from esplan.planner.queries.values import searched_field, unmapped
from esplan.planner.tree import Query
from esplan.schema.fields import FieldType


@dataclass(frozen=True, slots=True)
class Fuzzy(MultiTerm):
    """Unless `rewrite` says otherwise, the `max_expansions` nearest terms score with one blended idf."""

    becomes_terms = True

    max_edits: int = 2
    prefix_length: int = 0
    max_expansions: int = 50
    transpositions: bool = True

    def matches(self, term: str) -> bool:
        prefix, rest = self.text[: self.prefix_length], self.text[self.prefix_length :]
        return term.startswith(prefix) and self._near(rest, term[len(prefix) :], self.max_edits)

    def _near(self, a: str, b: str, edits: int) -> bool:
        if a == b or not edits or abs(len(a) - len(b)) > edits:
            return a == b
        same = next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))
        a, b = a[same:], b[same:]
        rests = [(a[1:], b[1:]), (a[1:], b), (a, b[1:])]
        if self.transpositions and a[:2] == b[1::-1]:
            rests.append((a[2:], b[2:]))
        return any(self._near(*pair, edits - 1) for pair in rests)

    def __str__(self) -> str:
        return f"{self.field}:{self.text}~{self.max_edits}"


def fuzzy_query(
    field: FieldType,
    text: str,
    ctx: Context,
    *,
    fuzziness: str = "AUTO",
    prefix_length: int = 0,
    max_expansions: int = 50,
    transpositions: bool = True,
    rewrite: str | None = None,
) -> Query:
    require_strings(field, "fuzzy", ctx)
    edits = allowed_edits(fuzziness, text)
    text = field.term(text) if field.kind == "keyword" else text
    node = Fuzzy(field.name, text, edits, prefix_length, max_expansions, transpositions, rewrite=rewrite)
    return on_field(field, node, ctx)


@compiles(FuzzyQuery)
def _fuzzy(model: FuzzyQuery, ctx: Context) -> Query:
    if (field := searched_field(model.field, ctx)) is None:
        return unmapped(model.field)
    return fuzzy_query(
        field,
        model.value,
        ctx,
        fuzziness=model.fuzziness,
        prefix_length=model.prefix_length,
        max_expansions=model.max_expansions,
        transpositions=model.transpositions,
        rewrite=model.rewrite,
    )
