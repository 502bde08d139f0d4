"""more_like_this: documents that share the telling terms of some texts or documents."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from esplan.grammar.queries.similar import LikeDocument, MoreLikeThisQuery
from esplan.planner.compiler import compiles
from esplan.planner.context import Context
from esplan.planner.tree import Bool, Ids, MatchNone, Query
from esplan.runtime.errors import EsplanError
from esplan.runtime.hashes import java_string_hash
from esplan.schema.analysis.values import field_texts, indexing_analyzer
from esplan.schema.fields import FieldType

Counts: TypeAlias = tuple[tuple[str, int], ...]


@dataclass(frozen=True, slots=True)
class Sample:
    """Terms with their frequencies. Each is sought in whichever of `fields` holds it most often."""

    fields: tuple[str, ...]
    counts: Counts


@dataclass(frozen=True, slots=True)
class MoreLikeThis(Query):
    """A disjunction of the `max_terms` of each sample that have the highest tf-idf on the shard."""

    samples: tuple[Sample, ...]
    max_terms: int
    min_doc_freq: int
    max_doc_freq: int
    minimum_should_match: str
    boost_terms: float

    def __str__(self) -> str:
        return f"like:[{' '.join(text for sample in self.samples for text, _ in sample.counts)}]"


@compiles(MoreLikeThisQuery)
def _more_like_this(model: MoreLikeThisQuery, ctx: Context) -> Query:
    if not model.like:
        raise EsplanError("more_like_this requires 'like' to be specified", "parsing_exception")
    if not (fields := _fields(model, ctx)):
        return MatchNone("no field to compare")
    unwanted = {
        *_terms_of_documents(model.unlike, fields, ctx),
        *_terms_of_texts(model.unlike, fields[0], model, ctx),
    }
    from_documents = _counts(_terms_of_documents(model.like, fields, ctx), unwanted, model)
    from_texts = _counts(_terms_of_texts(model.like, fields[0], model, ctx), unwanted, model)
    groups = (
        tuple(Sample((name,), counts) for name, counts in from_documents.items()),
        tuple(Sample(tuple(fields), counts) for counts in from_texts.values()),
    )
    limits = model.max_query_terms, model.min_doc_freq, model.max_doc_freq
    similar = [
        MoreLikeThis(group, *limits, model.minimum_should_match, model.boost_terms)
        for group in groups
        if group
    ]
    if not similar:
        return MatchNone("no term of [like] is frequent enough")
    ids = tuple(item.id for item in model.like if isinstance(item, LikeDocument) and item.id is not None)
    return Bool(should=tuple(similar), must_not=(Ids(ids),) if ids and not model.include else ())


def _is_supported(field: FieldType) -> bool:
    return field.kind in ("text", "keyword") and field.has_postings


def _fields(model: MoreLikeThisQuery, ctx: Context) -> list[str]:
    if model.fields is None:
        patterns = ctx.mapping.settings["query.default_field"]
        if list(patterns) == ["*"] and any(isinstance(item, str) for item in (*model.like, *model.unlike)):
            raise EsplanError(
                "[more_like_this] query cannot infer the field to analyze the free text, you should update "
                "the [index.query.default_field] index setting to a field that exists in the mapping or set "
                "the [fields] option in the query."
            )
        return [field.name for field in _supported(patterns, ctx)]
    names = []
    for name in model.fields:
        field = ctx.mapping.field(name)
        if field is None or field.kind in ("text", "keyword"):
            names.append(field.name if field else name)
        elif model.fail_on_unsupported_field:
            raise EsplanError(
                f"more_like_this only supports text/keyword fields: [{name}]", code="wrong-type"
            )
    return names


def _supported(patterns: Iterable[str], ctx: Context) -> list[FieldType]:
    found = (field for pattern in patterns for field in ctx.mapping.fields_matching(pattern).values())
    return list(dict.fromkeys(f for f in found if f.name in ctx.mapping.fields and _is_supported(f)))


def _terms_of_texts(
    items: Sequence[str | LikeDocument], name: str, model: MoreLikeThisQuery, ctx: Context
) -> Iterator[tuple[str, str]]:
    """As in Elasticsearch, free text is analysed for the first field alone."""
    field = ctx.mapping.field(name)
    own = field.search_analyzer if field else ctx.mapping.analysis.analyzer()
    analyzer = ctx.mapping.analysis.analyzer(model.analyzer) if model.analyzer else own
    for text in items:
        if isinstance(text, str):
            yield from ((name, term) for term in (analyzer.terms(text) if analyzer else [text]))


def _terms_of_documents(
    items: Sequence[str | LikeDocument], names: Sequence[str], ctx: Context
) -> Iterator[tuple[str, str]]:
    for item in items:
        if isinstance(item, str):
            continue
        source = item.doc
        if item.id is not None and ctx.get_document:
            source = ctx.get_document(item.index or ctx.index, item.id, item.routing)
        for field in _supported(item.fields or (names if item.doc is None else ["*"]), ctx):
            analyzer = indexing_analyzer(field)
            terms = [term for text in field_texts(field, source or {}) for term in analyzer.terms(text)]
            yield from ((field.name, term) for term in sorted(terms))


def _counts(
    terms: Iterable[tuple[str, str]], unwanted: set[tuple[str, str]], model: MoreLikeThisQuery
) -> dict[str, Counts]:
    """By field, the terms that pass the tests which need no index."""
    by_field: dict[str, Counter[str]] = defaultdict(Counter)
    stop_words = set(model.stop_words)
    for field, text in terms:
        fits = model.min_word_length <= len(text) <= (model.max_word_length or len(text))
        if fits and text not in stop_words and (field, text) not in unwanted:
            by_field[field][text] += 1
    return {
        field: tuple(
            (text, counts[text]) for text in _in_hash_order(counts) if counts[text] >= model.min_term_freq
        )
        for field, counts in by_field.items()
    }


def _in_hash_order(texts: Collection[str]) -> list[str]:
    """The order of a Java HashMap, which decides between terms that tie for the last place."""
    buckets = max(16, 1 << ((len(texts) * 4 - 1) // 3).bit_length())

    def bucket(text: str) -> int:
        code = java_string_hash(text) & 0xFFFFFFFF
        return (code ^ code >> 16) % buckets

    return sorted(texts, key=bucket)
