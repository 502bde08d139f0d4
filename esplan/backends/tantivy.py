"""An index of tantivy's, filled with the tokens of our analyzers and searched by the compiled form."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from collections.abc import Mapping as Documents
from functools import singledispatchmethod
from typing import Any

import numpy as np
import orjson
import tantivy
from tantivy import Occur, Query

from esplan.backends.base import Found, Hit
from esplan.executor.bm25 import score_rows
from esplan.planner import tree
from esplan.planner.form import CompiledForm, Refusal
from esplan.planner.similarity import weigh
from esplan.planner.statistics import FieldTotals
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.schema.fields import FieldType
from esplan.schema.mapping import Mapping
from esplan.schema.retrieval import FieldReader
from esplan.schema.settings import Similarity

_ID, _SOURCE, _FIELDS = (
    "id",
    "source",
    "fields",
)  # Those of the mapping are numbered, since tantivy limits names.
_WRITER_BYTES = 64_000_000
_NUMBER_TYPES = {
    "int64": (tantivy.FieldType.Integer, "add_integer"),
    "uint64": (tantivy.FieldType.Unsigned, "add_unsigned"),
    "float64": (tantivy.FieldType.Float, "add_float"),
}


class TantivyBackend:
    """In memory. `documents` are sources by id, whose unmapped fields are kept but not searchable."""

    supports = frozenset(
        (tree.MatchAll, tree.MatchNone, tree.Term, tree.TermSet, tree.Phrase, tree.Range, tree.ValueSet)
    ) | {tree.Exists, tree.Ids, tree.Bool, tree.DisMax, tree.ConstantScore, tree.Boost}

    def __init__(self, mapping: Mapping, documents: Documents[str, Json], name: str = "tantivy") -> None:
        self.name, self.mapping = name, mapping
        self._fields = [field for field in mapping.fields.values() if _is_indexable(field)]
        self._names = {field.name: f"field{number}" for number, field in enumerate(self._fields)}
        self._holders, self._terms = Counter[str](), Counter[str]()
        self._schema = self._make_schema()
        index = tantivy.Index(self._schema)
        with index.writer(_WRITER_BYTES, 1) as writer:  # One thread keeps the order, which breaks ties.
            for id, source in documents.items():
                writer.add_document(self._document(id, source))
        index.reload()
        self._searcher = index.searcher()

    def run(self, form: CompiledForm) -> Found:
        query = self._query(form.query, form.needs_scores)
        found: Any = self._searcher.search(query, max(form.start + form.size, 1), count=True)
        page = found.hits[form.start : form.start + form.size]
        stored = [(self._searcher.doc(address), np.float32(score)) for score, address in page]
        hits = [Hit(each[_ID][0], orjson.loads(each[_SOURCE][0]), score) for each, score in stored]
        return Found(found.count, hits, np.float32(found.hits[0][0]) if found.hits else None)

    def _make_schema(self) -> tantivy.Schema:
        builder = tantivy.SchemaBuilder()
        builder.add_text_field(_ID, stored=True, tokenizer_name="raw", index_option="basic")
        builder.add_text_field(_FIELDS, tokenizer_name="raw", index_option="basic")
        builder.add_bytes_field(_SOURCE, stored=True)
        for field in self._fields:
            if field.kind in ("text", "keyword"):
                option = "position" if field.has_positions else "freq" if field.has_freqs else "basic"
                builder.add_text_field(self._names[field.name], tokenizer_name="raw", index_option=option)
            else:
                add = getattr(builder, f"{_NUMBER_TYPES[str(field.column)][1]}_field")
                add(self._names[field.name], indexed=True, fast=True)
        return builder.build()

    def _document(self, id: str, source: Json) -> tantivy.Document:
        document = tantivy.Document()
        document.add_text(_ID, id)
        document.add_bytes(_SOURCE, orjson.dumps(source))
        for field in self._fields:
            values, name = _values(field, id, source), self._names[field.name]
            if not values:
                continue
            document.add_text(_FIELDS, name)
            self._holders[field.name] += 1
            self._terms[field.name] += len(set(values))
            if field.kind == "text":
                document.add_pre_tokenized_text(name, tantivy.PreTokenizedString("", _tokens(field, values)))
                continue
            add = (
                document.add_text
                if field.kind == "keyword"
                else getattr(document, _NUMBER_TYPES[str(field.column)][1])
            )
            for value in values:
                add(name, value)
        return document

    def _field(self, node: Any) -> tuple[FieldType, str]:
        if node.field not in self._names:
            raise Refusal(node, f"tantivy does not hold the field [{node.field}]")
        return self.mapping.fields[node.field], self._names[node.field]

    @singledispatchmethod
    def _query(self, node: tree.Query, scored: bool) -> Query:
        return Query.empty_query()

    @_query.register
    def _all(self, node: tree.MatchAll, scored: bool) -> Query:
        return _constant(Query.all_query())

    @_query.register
    def _term(self, node: tree.Term, scored: bool) -> Query:
        field, name = self._field(node)
        term = _term_value(field, node.text)
        query = Query.term_query(self._schema, name, term, "freq" if field.has_freqs else "basic")
        if not scored or field.has_norms or field.has_freqs:
            return _scored_by_tantivy(node, field, query) if scored else query
        # tantivy would count a keyword's values as its length, which Lucene does not keep.
        totals = FieldTotals(self._holders[field.name], self._terms[field.name])
        weight = weigh(field.similarity, 1.0, totals, (self._searcher.doc_freq(name, term),))
        return _constant(query, float(score_rows(weight, np.ones(1), np.ones(1, np.uint8))[0]))

    @_query.register
    def _phrase(self, node: tree.Phrase, scored: bool) -> Query:
        field, name = self._field(node)
        if node.slop or any(len(slot) > 1 for slot in node.slots) or not field.has_positions:
            raise Refusal(node, "tantivy's phrases are Lucene's only with no slop and one term at a position")
        words: list[Any] = [
            (position, slot[0]) for position, slot in zip(node.positions, node.slots, strict=True)
        ]
        query = Query.phrase_query(self._schema, name, words)
        return _scored_by_tantivy(node, field, query) if scored else query

    @_query.register
    def _set(self, node: tree.TermSet | tree.ValueSet, scored: bool) -> Query:
        field, name = self._field(node)
        if isinstance(node, tree.TermSet):
            values = [_term_value(field, text) for text in node.texts]
        else:
            values = list(map(_plain, node.values))
        return _constant(Query.term_set_query(self._schema, name, values))

    @_query.register
    def _range(self, node: tree.Range, scored: bool) -> Query:
        field, name = self._field(node)
        if field.kind in ("text", "keyword"):
            return _constant(Query.term_set_query(self._schema, name, self._terms_within(node, name)))
        type = _NUMBER_TYPES[str(field.column)][0]
        ends = node.include_low or node.low is None, node.include_high or node.high is None
        return _constant(
            Query.range_query(self._schema, name, type, _plain(node.low), _plain(node.high), *ends)
        )

    def _terms_within(self, node: tree.Range, name: str) -> list[str]:
        """tantivy's package has no ranges of strings, so the dictionary is read."""
        low, high = _plain(node.low), _plain(node.high)
        return [
            term
            for term, _ in self._searcher.terms_with_prefix(name, "")
            if low is None or term > low or (node.include_low and term == low)
            if high is None or term < high or (node.include_high and term == high)
        ]

    @_query.register
    def _exists(self, node: tree.Exists, scored: bool) -> Query:
        return _constant(Query.term_query(self._schema, _FIELDS, self._field(node)[1], "basic"))

    @_query.register
    def _ids(self, node: tree.Ids, scored: bool) -> Query:
        return _constant(Query.term_set_query(self._schema, _ID, node.ids))

    @_query.register
    def _bool(self, node: tree.Bool, scored: bool) -> Query:
        clauses = [(Occur.Must, self._query(each, scored)) for each in node.must]
        clauses += [(Occur.Must, _constant(self._query(each, False), 0.0)) for each in node.filter]
        least = node.min_should_match or int(not clauses)
        if least > len(node.should):
            return Query.empty_query()
        clauses += [(Occur.Should, self._query(each, scored)) for each in node.should]
        clauses += [(Occur.MustNot, self._query(each, False)) for each in node.must_not]
        return Query.boolean_query(clauses, least)

    @_query.register
    def _dis_max(self, node: tree.DisMax, scored: bool) -> Query:
        return Query.disjunction_max_query(
            [self._query(each, scored) for each in node.queries], node.tie_breaker
        )

    @_query.register
    def _constant_score(self, node: tree.ConstantScore, scored: bool) -> Query:
        return _constant(self._query(node.query, False))

    @_query.register
    def _boost(self, node: tree.Boost, scored: bool) -> Query:
        return Query.boost_query(self._query(node.query, scored), node.boost)


def _is_indexable(field: FieldType) -> bool:
    is_plain = field.kind in ("text", "keyword", "number", "date", "boolean") and not field.compound
    return is_plain and field.searchable and field.nested_path is None and field.type != "token_count"


def _values(field: FieldType, id: str, source: Json) -> list[Any]:
    values, ignored = FieldReader(field.name, field, field.parse).values(source)
    if ignored and not field.ignore_malformed and field.kind != "keyword":  # A keyword ignores long values.
        raise EsplanError(f"the document [{id}] has a faulty value in [{field.name}]")
    return values


def _tokens(field: FieldType, texts: Iterable[str]) -> list[tantivy.Token]:
    assert field.index_analyzer
    tokens, base = [], 0
    for text in texts:
        stream = field.index_analyzer.stream(text)
        tokens += [tantivy.Token(token.term, base + token.position, 0, 0) for token in stream.tokens]
        base += stream.size + field.position_increment_gap
    return tokens


def _scored_by_tantivy(node: tree.Query, field: FieldType, query: Query) -> Query:
    if field.similarity != Similarity() or not (field.has_norms and field.has_freqs):
        raise Refusal(
            node, "tantivy scores by BM25 with its default parameters, lengths and frequencies only"
        )
    return query


def _constant(query: Query, score: float = 1.0) -> Query:
    return Query.const_score_query(query, score)


def _term_value(field: FieldType, text: str) -> Any:
    return int(text == "T") if field.kind == "boolean" else text


def _plain(value: tree.Value | None) -> Any:
    return value.decode() if isinstance(value, bytes) else value
