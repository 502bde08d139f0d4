"""A document's terms, with their places and the shard's statistics. They come from analysing it again."""

import math
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from esplan.engine import reads
from esplan.engine.node import Engine
from esplan.grammar.faults import invalid_request, parse
from esplan.grammar.termvectors import MultiTermVectors, TermFilter, TermVectors
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json, plain
from esplan.schema.analysis import Token
from esplan.schema.analysis.characters import utf16_offsets
from esplan.schema.analysis.values import field_texts, indexing_analyzer
from esplan.schema.fields import FieldType
from esplan.schema.mapping import Mapping
from esplan.storage.postings import Postings
from esplan.storage.snapshot import Snapshot


def term_vectors(engine: Engine, index: str | None, id: str | None, body: Json) -> Json:
    """`body` also holds the URL's parameters."""
    started = time.perf_counter()
    request = parse(TermVectors, body, name="termvectors")
    index, id = request.index or index, None if request.doc is not None else request.id or id
    if index is None or (id is None and request.doc is None):
        raise invalid_request("index is missing" if index is None else "id or doc is missing")
    target = engine.read_target(index, request.routing)
    if id is None:
        found: Json = {"_index": target.index.name, "_version": 0, "found": True, "_source": request.doc}
    else:
        options: Json = {"routing": request.routing, "realtime": request.realtime, "version": request.version}
        found = plain(reads.get(engine, index, id, **options))
    response: Json = {key: found[key] for key in ("_index", "_id") if key in found}
    response |= {"_version": found.get("_version", 0), "found": found["found"], "took": 0}
    if found["found"]:
        shard = target.index.shards[target.index.router.shard_of(id or "", target.routing)]
        vectors = _vectors(request, found.get("_source", {}), target.index.mapping, shard.snapshot())
        response["term_vectors"] = dict(vectors)
    return response | {"took": int((time.perf_counter() - started) * 1000)}


def multi_term_vectors(engine: Engine, index: str | None, body: Json) -> Json:
    """Keys beside `docs`, `ids` and `parameters`, as the URL gives them, hold for each document."""
    own = {key: body[key] for key in MultiTermVectors.model_fields if key in body}
    request = parse(MultiTermVectors, own, name="mtermvectors")
    shared = {key: value for key, value in body.items() if key not in own} | (request.parameters or {})
    bodies = [shared | doc for doc in (*request.docs, *({"_id": id} for id in request.ids))]
    if not bodies:
        raise invalid_request("multi term vectors: no documents requested")
    for each in bodies:
        parse(TermVectors, each, name="termvectors")
    return {"docs": [_vectors_or_error(engine, index, each) for each in bodies]}


def _vectors_or_error(engine: Engine, index: str | None, body: Json) -> Json:
    try:
        return term_vectors(engine, index, None, body)
    except EsplanError as error:
        return {"_index": body.get("_index", index), "_id": body.get("_id"), "error": error.body()["error"]}


def _vectors(
    request: TermVectors, source: Json, mapping: Mapping, snapshot: Snapshot
) -> Iterator[tuple[str, Json]]:
    analyzers = request.per_field_analyzer or {}
    for name in sorted({name for pattern in request.fields or ["*"] for name in mapping.matching(pattern)}):
        field = mapping.field(name)
        if field is None or field.kind not in ("text", "keyword") or not field.indexed or name[0] == "_":
            continue
        kept = getattr(field.options, "term_vector", "no")
        if kept == "no" and request.fields is None and request.doc is None:
            continue
        texts = field_texts(field, source)
        analyzer = (
            mapping.analysis.analyzer(analyzers[name]) if name in analyzers else indexing_analyzer(field)
        )
        if tokens := analyzer.tokens_of_values(texts, field.position_increment_gap * (field.kind == "text")):
            made_now = kept == "no" or request.doc is not None or name in analyzers
            places = _places(tokens, " ".join(texts), request, "positions offsets" if made_now else kept)
            yield name, _vector(request, places, _postings(field, snapshot))


def _postings(field: FieldType, snapshot: Snapshot) -> list[Postings]:
    return [found for leaf in snapshot.leaves if (found := leaf.segment.postings.get(field.name))]


def _places(tokens: list[Token], text: str, request: TermVectors, available: str) -> dict[str, list[Json]]:
    offset = utf16_offsets(text)
    places: dict[str, list[Json]] = {}
    for token in sorted(tokens, key=lambda token: token.term):
        place = {"position": token.position} if request.positions and "positions" in available else {}
        if request.offsets and "offsets" in available:
            place |= {"start_offset": offset(token.start), "end_offset": offset(token.end)}
        places.setdefault(token.term, []).append(place)
    return places


def _vector(request: TermVectors, places: dict[str, list[Json]], postings: list[Postings]) -> Json:
    totals = {
        "sum_doc_freq": sum(part.total_doc_freq for part in postings),
        "doc_count": sum(part.doc_count for part in postings),
        "sum_ttf": sum(part.total_freq for part in postings),
    }
    terms: Json = {}
    for term, found in places.items():
        counts = _statistics(term, postings) if request.term_statistics or request.filter else {}
        entry: dict[str, Any] = dict(counts) if request.term_statistics and counts["doc_freq"] else {}
        entry |= {"term_freq": len(found)} | ({"tokens": found} if found[0] else {})
        if request.filter is None:
            terms[term] = entry
        elif _passes(request.filter, term, len(found), counts["doc_freq"]):
            idf = np.float32(math.log((totals["doc_count"] + 1) / (counts["doc_freq"] + 1)) + 1)
            terms[term] = entry | {"score": np.float32(len(found)) * idf}
    if request.filter:
        best = sorted(terms, key=lambda term: -terms[term]["score"])[: request.filter.max_num_terms]
        terms = {term: terms[term] for term in sorted(best)}
    return ({"field_statistics": totals} if request.field_statistics else {}) | {"terms": terms}


def _statistics(term: str, postings: list[Postings]) -> dict[str, int]:
    held = [(part, ordinal) for part in postings if (ordinal := part.terms.find(term.encode())) >= 0]
    return {
        "doc_freq": sum(int(part.doc_freq[ordinal]) for part, ordinal in held),
        "ttf": sum(part.total_term_freq(ordinal) for part, ordinal in held),
    }


def _passes(limits: TermFilter, term: str, term_freq: int, doc_freq: int) -> bool:
    return (
        limits.min_term_freq <= term_freq <= limits.max_term_freq
        and max(limits.min_doc_freq, 1) <= doc_freq <= limits.max_doc_freq
        and limits.min_word_length <= len(term) <= (limits.max_word_length or len(term))
    )
