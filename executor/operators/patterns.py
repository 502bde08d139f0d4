"""Running prefix, wildcard, regexp, fuzzy and phrase-prefix queries."""

from esplan.executor.computed import Run, compute, expand
from esplan.executor.dictionary.expansion import Expansion, expansions, ordinals_of, top_size
from esplan.executor.searcher import Searcher
from esplan.planner.context import MAX_CLAUSES
from esplan.planner.queries.patterns import MultiTerm
from esplan.planner.queries.phrase_prefix import PhrasePrefix
from esplan.planner.tree import BlendedTerm, Bool, ConstantScore, MatchNone, Query, Term, boosted
from esplan.runtime import bitsets
from esplan.runtime.arrays import U64
from esplan.storage.terms import Terms


def _has_postings(field: str, searcher: Searcher) -> bool:
    found = searcher.mapping.field(field)
    return found is None or found.has_postings


@expand.register
def _expand_terms(query: MultiTerm, searcher: Searcher) -> Query:
    size = top_size(query)
    if (size is None and query.rewrite != "scoring_boolean") or not _has_postings(query.field, searcher):
        return query
    found = expansions(query, searcher.leaves, size)
    return _any_of(
        [boosted(clause, term.boost) for clause, term in zip(_clauses(query, found), found, strict=True)]
    )


def _clauses(query: MultiTerm, found: list[Expansion]) -> list[Query]:
    terms = [Term(query.field, term.text) for term in found]
    if query.rewrite is None or query.rewrite.startswith("top_terms_blended_freqs_"):
        # A misspelling is rare, and must not outrank the right word for that.
        commonest = max((term.doc_freq for term in found), default=0)
        return [BlendedTerm(term, commonest) for term in terms]
    return [ConstantScore(term) if query.rewrite.startswith("top_terms_boost_") else term for term in terms]


def _any_of(clauses: list[Query]) -> Query:
    if not clauses:
        return MatchNone("empty BooleanQuery")
    return clauses[0] if len(clauses) == 1 else Bool(should=tuple(clauses))


@compute.register
def _rows_with_terms(query: MultiTerm, run: Run) -> U64:
    segment = run.leaf.segment
    if _has_postings(query.field, run.searcher):
        if postings := segment.postings.get(query.field):
            return postings.union(ordinals_of(query, postings.terms))
    elif (column := run.searcher.column(run.leaf, query.field)) and isinstance(column.values, Terms):
        return column.rows_holding(ordinals_of(query, column.values))
    return bitsets.empty(segment.row_count)


@expand.register
def _expand_last_word(query: PhrasePrefix, searcher: Searcher) -> Query:
    """As in Elasticsearch, the first segments fill the quota, whatever later ones hold."""
    limit = min(query.max_expansions, MAX_CLAUSES)
    dictionaries = [
        postings.terms for leaf in searcher.leaves if (postings := leaf.segment.postings.get(query.field))
    ]
    texts: dict[str, None] = {}
    for prefix in query.slots[-1]:
        for terms in dictionaries:
            if len(texts) < limit:
                first, end = terms.prefixed(prefix.encode())
                texts |= dict.fromkeys(terms.decode(range(first, min(end, first + limit))))
    endings = tuple(texts)[:limit]
    if len(query.slots) == 1 or not endings:
        return _any_of([Term(query.field, text) for text in endings])
    return query.ending_in(endings)
