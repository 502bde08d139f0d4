"""Highlighting, as a step of the fetch phase. It analyses each hit's text again, so no offsets are stored."""

from collections.abc import Sequence

import numpy as np

from esplan.executor.highlight import fvh, plain, unified
from esplan.executor.highlight.matches import Finder
from esplan.executor.searcher import Searcher
from esplan.planner.highlight import Clause, FieldPlan, HighlightPlan, clauses_of
from esplan.planner.queries.more_like_this import MoreLikeThis
from esplan.planner.tree import Query
from esplan.runtime import bitsets
from esplan.runtime.arrays import Array, Bools
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.runtime.patience import spend
from esplan.schema.analysis.values import field_texts
from esplan.schema.fields import FieldType

_HIGHLIGHTERS = {"unified": unified.highlight, "plain": plain.highlight, "fvh": fvh.highlight}
_STEPS_PER_CHARACTER = 100


def highlight_hits(
    plan: HighlightPlan, searcher: Searcher, docs: Sequence[int] | Array, sources: Sequence[Json]
) -> list[Json]:
    """Each hit's fragments by field. `sources` are whole, and `docs` are shard-wide numbers."""
    results: list[Json] = [{} for _ in sources]
    for field in plan:
        finders = [
            Finder(reader, _expanded(clauses, searcher), searcher.mapping, field)
            for reader, clauses in field.readings
            if clauses
        ]
        if not finders and field.style.no_match_size <= 0:
            continue
        met, highlight = _conditions_met(field, searcher, docs), _HIGHLIGHTERS[field.style.type]
        by_hit = _texts(field.field, searcher, docs, sources)
        _check_lengths(field, by_hit, searcher, docs)
        for hit, texts in enumerate(by_hit):
            unmet = [condition for condition, flags in met.items() if not flags[hit]] if met else ()
            own = [finder.without(unmet) for finder in finders] if unmet else finders
            if texts and (fragments := highlight(field, texts, own)):
                results[hit][field.name] = fragments
    return results


def _texts(
    field: FieldType, searcher: Searcher, docs: Sequence[int] | Array, sources: Sequence[Json]
) -> list[list[str]]:
    if not field.runtime:
        return [field_texts(field, source) for source in sources]
    from esplan.executor.scripts.columns import runtime_column

    texts: list[list[str]] = [[] for _ in sources]
    for leaf, rows, places in searcher.by_leaf(np.asarray(docs)):
        column = runtime_column(searcher, leaf, field, rows)
        for row, place in zip(rows.tolist(), places.tolist(), strict=True):
            texts[place] = [value.decode() for value in column.values_of(row)]
    return texts


def _expanded(clauses: Sequence[Clause], searcher: Searcher) -> list[Clause]:
    leaves = []
    for clause in clauses:
        if isinstance(clause.query, MoreLikeThis):
            chosen = clauses_of(searcher.expand(clause.query), clause.boost, clause.conditions, True)
            leaves += [leaf for leaf in chosen if leaf.field == clause.field]
        else:
            leaves.append(clause)
    return leaves


def _conditions_met(field: FieldPlan, searcher: Searcher, docs: Sequence[int] | Array) -> dict[Query, Bools]:
    clauses = [clause for _, clauses in field.readings for clause in clauses] if field.whole_matches else []
    met = {condition: np.zeros(len(docs), np.bool_) for clause in clauses for condition in clause.conditions}
    for condition, flags in met.items():
        operator = searcher.plan(condition, scores=False)
        for leaf, rows, places in searcher.by_leaf(np.asarray(docs)):
            within = bitsets.from_docs(rows, leaf.segment.row_count)
            flags[places] = bitsets.contains(searcher.matching(operator, leaf, within), rows)
    return met


def _check_lengths(
    field: FieldPlan, by_hit: list[list[str]], searcher: Searcher, docs: Sequence[int] | Array
) -> None:
    lengths = [sum(map(len, texts)) + len(texts) - 1 for texts in by_hit]
    spend(sum(lengths) * _STEPS_PER_CHARACTER)
    limit = searcher.mapping.settings["highlight.max_analyzed_offset"]
    own_limit = field.style.max_analyzed_offset
    if max(lengths, default=0) <= limit or (own_limit is not None and own_limit <= limit):
        return
    doc, length = next((doc, length) for doc, length in zip(docs, lengths, strict=True) if length > limit)
    options = field.field.options
    if "offsets" not in f"{getattr(options, 'term_vector', '')} {getattr(options, 'index_options', '')}":
        raise EsplanError(
            f"The length [{length}] of field [{field.name}] in doc[{doc}]/index[{searcher.index}] exceeds "
            f"the [index.highlight.max_analyzed_offset] limit [{limit}]. To avoid this error, set the query "
            f"parameter [max_analyzed_offset] to a value less than index setting [{limit}] and this will "
            "tolerate long field values by truncating them."
        )
