"""From a rewritten tree to a physical plan."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import singledispatch
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

from esplan.planner import physical, tree
from esplan.planner.physical import Operator
from esplan.planner.rewrite import rewrite
from esplan.planner.similarity import TermWeight, weigh
from esplan.planner.statistics import Statistics
from esplan.runtime.errors import EsplanError
from esplan.schema.numbers import float32, java_float

if TYPE_CHECKING:
    from esplan.schema.mapping import Mapping

SCAN_RATIO = 8  # A column scan passes about this many rows while an index look-up sets one bit.
PROBE_RATIO = 2  # And checking one scattered row of a column costs about this many of those bits.

_cost, _becomes_terms = attrgetter("cost"), attrgetter("becomes_terms")


class Lowering(NamedTuple):
    mapping: Mapping
    statistics: Statistics
    scores: bool
    boost: float = 1.0

    def unscored(self) -> Lowering:
        return Lowering(self.mapping, self.statistics, False)

    def unboosted(self) -> Lowering:
        """For a child whose plain score is needed."""
        return Lowering(self.mapping, self.statistics, True)

    def boosted(self, boost: float) -> Lowering:
        boost = float32(float32(boost) * self.boost)
        if not math.isfinite(boost):
            raise EsplanError(f"boost must be a positive float, got {java_float(boost)}")
        return Lowering(self.mapping, self.statistics, self.scores, boost)

    def weigh(self, field: str, doc_freqs: Iterable[int]) -> TermWeight:
        """Bind the field's similarity to figures from `statistics.scoring_doc_freq`."""
        similarity = self.mapping.stored_field(field).similarity
        return weigh(similarity, self.boost, self.statistics.field_totals(field), tuple(doc_freqs))

    def doc_freqs(self, field: str, texts: Iterable[str]) -> list[int]:
        """Each term's document frequency, for scoring."""
        shard = self.statistics
        return [shard.scoring_doc_freq(field, text, shard.doc_freq(field, text)) for text in texts]

    def constant(self, matcher: Operator) -> Operator:
        """`matcher`, with the boost for a score if one is needed."""
        return physical.Constant(matcher.query, matcher.cost, matcher, self.boost) if self.scores else matcher


@singledispatch
def lower(query: tree.Query, lowering: Lowering) -> Operator:
    """A node with no function of its own is expanded if it can be, and otherwise computed."""
    expanded = lowering.statistics.expand(query)
    if expanded is not query:
        return lower(expanded, lowering)
    return physical.Computed(query, lowering.statistics.row_count, (), lowering.boost, lowering.scores)


@lower.register
def _match_all(query: tree.MatchAll, lowering: Lowering) -> Operator:
    return lowering.constant(physical.AllRows(query, lowering.statistics.row_count))


@lower.register
def _match_none(query: tree.MatchNone, lowering: Lowering) -> Operator:
    return physical.NoRows(query, 0)


@lower.register
def _term(query: tree.Term, lowering: Lowering, blended_doc_freq: int | None = None) -> Operator:
    rows = lowering.statistics.doc_freq(query.field, query.text)
    if not lowering.scores:
        return physical.TermScan(query, rows, None)
    doc_freq = lowering.statistics.scoring_doc_freq(
        query.field, query.text, rows and (blended_doc_freq or rows)
    )
    return physical.TermScan(query, rows, lowering.weigh(query.field, (doc_freq,)) if doc_freq else None)


@lower.register
def _blended_term(query: tree.BlendedTerm, lowering: Lowering) -> Operator:
    return _term(query.term, lowering, query.doc_freq)


@lower.register
def _synonyms(query: tree.Synonyms, lowering: Lowering) -> Operator:
    rows = sum(lowering.statistics.doc_freq(query.field, text) for text in query.texts)
    doc_freq = max(lowering.doc_freqs(query.field, query.texts)) if lowering.scores else 0
    weight = lowering.weigh(query.field, (doc_freq,)) if doc_freq else None
    return physical.Computed(query, rows, (), lowering.boost, lowering.scores, weight)


@lower.register
def _phrase(query: tree.Phrase, lowering: Lowering) -> Operator:
    field, unscored = query.field, lowering.unscored()
    slots = tuple([_any_term(field, slot, unscored) for slot in dict.fromkeys(query.slots)])
    all_terms = tree.Bool(filter=tuple([slot.query for slot in slots]))
    candidates = physical.Combine(all_terms, min(map(_cost, slots)), filter=slots)
    texts = [text for slot in query.slots for text in slot] if lowering.scores else []
    held = [pair for pair in zip(texts, lowering.doc_freqs(field, texts), strict=True) if pair[1]]
    weight = lowering.weigh(field, [doc_freq for _, doc_freq in held]) if held else None
    return physical.PhraseScan(query, candidates.cost, weight, candidates, tuple([text for text, _ in held]))


def _any_term(field: str, texts: tuple[str, ...], lowering: Lowering) -> Operator:
    terms = tuple([tree.Term(field, text) for text in texts])
    return _term(terms[0], lowering) if len(terms) == 1 else _bool(tree.Bool(should=terms), lowering)


@lower.register
def _range(query: tree.Range, lowering: Lowering) -> Operator:
    statistics = lowering.statistics
    rows = statistics.rows_matching(query)
    if not statistics.known:
        return lowering.constant(physical.IndexLookup(query, rows, "index or column: waits for statistics"))
    share = f"{rows} of {statistics.row_count} rows are in range"
    if rows * SCAN_RATIO > statistics.row_count:
        return lowering.constant(physical.ColumnScan(query, rows, share))
    return lowering.constant(physical.IndexLookup(query, rows, f"only {share}"))


@lower.register
def _lookup(query: tree.ValueSet | tree.TermSet | tree.Exists | tree.Ids, lowering: Lowering) -> Operator:
    return lowering.constant(physical.IndexLookup(query, lowering.statistics.rows_matching(query)))


@lower.register
def _bool(query: tree.Bool, lowering: Lowering) -> Operator:
    if lowering.scores and any(map(_becomes_terms, query.must + query.should)):
        expand = lowering.statistics.expand
        expanded = query.map_children(lambda clause, _: expand(clause) if clause.becomes_terms else clause)
        if expanded is not query:
            return lower(rewrite(expanded)[0], lowering)
    must, optional = _lower_all(query.must, lowering), _lower_all(query.should, lowering)
    filters: tuple[Operator, ...] = ()
    excluded: tuple[Operator, ...] = ()
    if query.filter or query.must_not:
        unscored = lowering.unscored()
        filters, excluded = _lower_all(query.filter, unscored), _lower_all(query.must_not, unscored)
    min_optional = query.min_should_match or int(not (must or filters))
    cost = min([lowering.statistics.row_count, *map(_cost, must + filters)])
    if min_optional:
        # A match is in at least one of all but the `min_optional - 1` commonest clauses.
        costs = sorted(map(_cost, optional))
        cost = min(cost, sum(costs[: max(len(costs) - min_optional + 1, 0)]))
    if filters:
        filters = tuple([_behind_lead(clause, cost) for clause in filters])
    return physical.Combine(query, cost, must, filters, optional, excluded, min_optional)


def _lower_all(queries: tuple[tree.Query, ...], lowering: Lowering) -> tuple[Operator, ...]:
    return tuple([lower(query, lowering) for query in queries]) if queries else ()


def _behind_lead(clause: Operator, lead_cost: int) -> Operator:
    """Check a range on the column where the lead clause leaves few rows to check."""
    costly_lookup = isinstance(clause, physical.IndexLookup) and clause.cost > PROBE_RATIO * lead_cost
    if costly_lookup and isinstance(clause.query, tree.Range):
        return physical.ColumnScan(clause.query, clause.cost, f"{clause.cost} in range, {lead_cost} to check")
    return clause


@lower.register
def _dis_max(query: tree.DisMax, lowering: Lowering) -> Operator:
    clauses = _lower_all(query.queries, lowering)
    cost = min(sum(map(_cost, clauses)), lowering.statistics.row_count)
    return physical.BestOf(query, cost, clauses, float32(query.tie_breaker))


@lower.register
def _constant_score(query: tree.ConstantScore, lowering: Lowering) -> Operator:
    child = lower(query.query, lowering.unscored())
    return physical.Constant(query, child.cost, child, lowering.boost) if lowering.scores else child


@lower.register
def _boost(query: tree.Boost, lowering: Lowering) -> Operator:
    return lower(query.query, lowering.boosted(query.boost))


@lower.register
def _boosting(query: tree.Boosting, lowering: Lowering) -> Operator:
    if not lowering.scores:
        return lower(query.positive, lowering)
    positive = lower(query.positive, lowering.unboosted())
    negative = lower(query.negative, lowering.unscored())
    factor = float32(query.negative_boost)
    return physical.Demote(query, positive.cost, positive, negative, factor, lowering.boost)
