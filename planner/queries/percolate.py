"""percolate: the stored queries that match some documents."""

from dataclasses import dataclass
from typing import NoReturn

import orjson

from esplan.grammar.queries import parse_query
from esplan.grammar.queries.similar import PercolateQuery
from esplan.planner.compiler import compile_query, compiles
from esplan.planner.context import Context
from esplan.planner.tree import (
    Bool,
    Boost,
    ConstantScore,
    DisMax,
    MatchNone,
    Phrase,
    Query,
    Synonyms,
    Term,
    TermSet,
)
from esplan.runtime.errors import EsplanError, Unsupported
from esplan.runtime.json import Json
from esplan.schema.documents.faults import DocumentFault
from esplan.schema.mapping import Mapping
from esplan.schema.source import values_at


@dataclass(frozen=True, slots=True)
class Percolate(Query):
    """A stored query scores as the best of `documents` does in an index of those alone."""

    field: str
    documents: tuple[bytes, ...]
    name: str

    def __str__(self) -> str:
        return f"PercolateQuery{{document_sources={{{b','.join(self.documents).decode()}}}}}"


def compile_stored(source: bytes, field: str, ctx: Context) -> Query | None:
    """The query in a document's percolator field. It may name only fields that are mapped."""
    ctx.get_document = ctx.get_script = _refuse_lookup
    ctx.allow_unmapped_fields = ctx.mapping.settings["percolator.map_unmapped_fields_as_text"]
    written = next(values_at(orjson.loads(source), field), None)
    return None if written is None else compile_query(parse_query(written), ctx)


def _refuse_lookup(*_: object) -> NoReturn:
    raise Unsupported("a stored query that looks up a document or a script")


def stored_query_errors(mapping: Mapping, sources: dict[int, bytes], now: int) -> dict[int, EsplanError]:
    """Why some of `sources`, which the mapping accepts, hold a query that could never run."""
    errors = {}
    for field in mapping.percolator_fields:
        for key, source in sources.items():
            try:
                compile_stored(source, field, Context(mapping, now))
            except EsplanError as cause:
                errors[key] = DocumentFault.wrapping(cause, field).placed_in(source)
    return errors


def needed_terms(query: Query) -> frozenset[Term] | None:
    """Terms of which every match has at least one, or None if there is no telling."""
    match query:
        case Term():
            return frozenset((query,))
        case TermSet(field, texts) | Synonyms(field, texts) | Phrase(field, (texts, *_)):
            return frozenset(Term(field, text) for text in texts)
        case Boost(inner) | ConstantScore(inner):
            return needed_terms(inner)
        case Bool() if required := query.must + query.filter:
            return min(filter(None, map(needed_terms, required)), key=len, default=None)
        case Bool(should=choices) | DisMax(choices) if choices:
            known = [terms for choice in choices if (terms := needed_terms(choice)) is not None]
            return frozenset().union(*known) if len(known) == len(choices) else None
    return None


@compiles(PercolateQuery)
def _percolate(model: PercolateQuery, ctx: Context) -> Query:
    ctx.require_expensive_queries("[percolate] queries")
    field = ctx.mapping.field(model.field)
    if field is None:
        raise ctx.fault(f"field [{model.field}] does not exist", "field", code="unknown-field")
    if field.kind != "percolator":
        reason = f"expected field [{model.field}] to be of type [percolator], but is of type [{field.type}]"
        raise ctx.fault(reason, "field", code="wrong-type")
    if isinstance(ctx.body, dict) and ctx.body.get("highlight"):
        raise Unsupported("highlighting a percolated document", at=("highlight",))
    if not (documents := _documents(model, ctx)):
        return MatchNone("no document to percolate")
    node = Percolate(field.name, tuple(map(orjson.dumps, documents)), model.slot_name or model.field)
    ctx.inner_hits[f"percolate {node.name}"] = node  # Each hit shows which of the documents it matches.
    return node


def _documents(model: PercolateQuery, ctx: Context) -> tuple[Json, ...]:
    if model.index is None or model.id is None:
        return model.documents or (() if model.document is None else (model.document,))
    if ctx.get_document is None:
        return ()
    if (source := ctx.get_document(model.index, model.id, model.routing)) is None:
        reason = f"indexed document [{model.index}/{model.id}] couldn't be found"
        raise EsplanError(reason, "resource_not_found_exception", 404)
    return (source,)
