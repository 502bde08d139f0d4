"""combined_fields: several text fields scored as one, by BM25F."""

from dataclasses import dataclass

from esplan.grammar.queries.fulltext import CombinedFieldsQuery
from esplan.planner import physical
from esplan.planner.compiler import compiles
from esplan.planner.context import Context
from esplan.planner.lower import Lowering, lower
from esplan.planner.similarity import weigh
from esplan.planner.statistics import FieldTotals
from esplan.planner.text.fields import Weights, resolve_fields
from esplan.planner.text.graph import Line
from esplan.planner.text.matching import FieldMatcher
from esplan.planner.text.options import NO_TERMS, TextOptions
from esplan.planner.tree import Bool, MatchAll, MatchNone, Query, Term, boosted
from esplan.runtime.errors import EsplanError
from esplan.schema.numbers import float32, java_float


@dataclass(frozen=True, slots=True)
class CombinedTerm(Query):
    """A term of the field that would hold each of `weights`' fields so many times over."""

    weights: tuple[tuple[str, float], ...]
    text: str

    def terms(self) -> tuple[Term, ...]:
        return tuple(Term(field, self.text) for field, _ in self.weights)

    def __str__(self) -> str:
        fields = (field if weight == 1 else f"{field}^{java_float(weight)}" for field, weight in self.weights)
        return f"CombinedFieldQuery(({' '.join(fields)})({self.text}))"


@lower.register
def _lower(query: CombinedTerm, lowering: Lowering) -> physical.Operator:
    if not lowering.scores:
        return lower(Bool(should=query.terms()), lowering)
    statistics, doc_count, total_freq = lowering.statistics, 0, 0
    for field, weight in query.weights:
        totals = statistics.field_totals(field)
        doc_count, total_freq = max(doc_count, totals.doc_count), int(total_freq + weight * totals.total_freq)
    doc_freq = max(lowering.doc_freqs(field, [query.text])[0] for field, _ in query.weights)
    similarity = lowering.mapping.stored_field(query.weights[0][0]).similarity
    term_weight = weigh(similarity, lowering.boost, FieldTotals(doc_count, total_freq), (doc_freq,))
    rows = sum(statistics.doc_freq(field, query.text) for field, _ in query.weights)
    return physical.Computed(query, rows, (), lowering.boost, True, term_weight)


class _CombinedMatcher(FieldMatcher):
    __slots__ = ("fields",)

    def __init__(self, fields: Weights, options: TextOptions, ctx: Context) -> None:
        super().__init__(next(iter(fields)), options, ctx)
        self.fields = fields

    def term(self, text: str) -> Query:
        self.ctx.count_clauses(len(self.fields) - 1)
        return CombinedTerm(
            tuple(sorted((f.name, float32(weight)) for f, weight in self.fields.items())), text
        )

    def synonyms(self, texts: tuple[str, ...]) -> Query:
        return Bool(should=tuple(map(self.term, texts)))

    def phrase(self, line: Line, slop: int) -> Query:
        matchers = ((FieldMatcher(f, self.options, self.ctx), weight) for f, weight in self.fields.items())
        return Bool(should=tuple(boosted(matcher.phrase(line, slop), weight) for matcher, weight in matchers))


@compiles(CombinedFieldsQuery)
def _combined_fields(model: CombinedFieldsQuery, ctx: Context) -> Query:
    if not model.fields:
        raise EsplanError("In [combined_fields] query, at least one field must be provided")
    if not (fields := resolve_fields(model.fields, ctx)):
        return MatchNone("unmapped fields")
    with ctx.inside("fields"):
        _check(fields)
    options = TextOptions(
        all_required=model.operator == "and",
        minimum_should_match=model.minimum_should_match,
        no_terms=MatchAll() if model.zero_terms_query == "all" else NO_TERMS,
        synonym_phrases=model.auto_generate_synonyms_phrase_query and all(f.has_positions for f in fields),
    )
    return _CombinedMatcher(fields, options, ctx).match(model.query) or NO_TERMS


def _check(fields: Weights) -> None:
    if min(fields.values()) < 1:
        raise EsplanError("[combined_fields] requires field boosts to be >= 1.0")
    for field in fields:
        if field.kind != "text":
            raise field.refusal("[combined_fields] queries")
        if getattr(field.options, "similarity", None) is not None:
            raise EsplanError("[combined_fields] queries cannot be used with per-field similarities")
        if field.similarity.type == "boolean":
            raise EsplanError("[combined_fields] queries can only be used with the [BM25] similarity")
    if len({field.search_analyzer for field in fields}) > 1:
        raise EsplanError("All fields in [combined_fields] query must have the same search analyzer")
    if len({field.has_norms for field in fields}) > 1:
        raise EsplanError("[combined_fields] requires norms to be consistent across fields")
