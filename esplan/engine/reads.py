"""Reading documents by id: get and `_mget`."""

from collections.abc import Sequence
from typing import Any

from esplan.engine.blocks import require_unblocked
from esplan.engine.buffer import Stored, find_stored
from esplan.engine.node import Engine
from esplan.engine.shard import Shard
from esplan.engine.versions import version_conflict
from esplan.executor.fetch.document import document_parts
from esplan.grammar.documents import Get, MultiGet
from esplan.grammar.faults import invalid_request, parse
from esplan.grammar.hits import SourceFilter
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.storage.ids import keys_of
from esplan.storage.segment import PRIMARY_TERM


def get(
    engine: Engine,
    index: str,
    id: str,
    *,
    routing: str | None = None,
    realtime: bool = True,
    refresh: bool = False,
    version: int | None = None,
    source: Any = None,
    stored_fields: Sequence[str] | None = None,
) -> Json:
    """A realtime get also sees what no refresh has shown yet. `source` is `_source` as JSON."""
    target = engine.read_target(index, routing)
    found_in = target.index
    require_unblocked(found_in, "read")
    found_in.require_routing(id, target.routing)
    shard = found_in.shards[found_in.router.shard_of(id, target.routing)]
    if refresh:
        shard.refresh()
    if not (stored := _find(shard, id, realtime)):
        return {"_index": found_in.name, "_id": id, "found": False}
    if version not in (None, stored.version):
        raise found_in.blame(shard, version_conflict(id, stored, "different than", version))
    wanted = None if source is None else parse(SourceFilter, source, "_source")
    return {
        "_index": found_in.name,
        "_id": id,
        "_version": stored.version,
        "_seq_no": stored.seq_no,
        "_primary_term": PRIMARY_TERM,
        "found": True,
        **({"_routing": stored.routing} if stored.routing else {}),
        **document_parts(found_in.mapping, stored.source or b"", wanted, stored_fields),
    }


def mget(engine: Engine, body: Json, index: str | None = None, **defaults: Any) -> Json:
    """`defaults` are keywords of `get`. A document that cannot be read fails alone."""
    request = parse(MultiGet, body, name="mget")
    gets = [*request.docs, *(Get.model_construct(id=id) for id in request.ids)]
    faults = [
        f"{part} is missing for doc {number}"
        for number, each in enumerate(gets)
        for part, given in (("index", each.index or index), ("id", each.id))
        if given is None
    ]
    if faults or not gets:
        raise invalid_request(*faults or ["no documents to get"])
    return {"docs": [_get_or_error(engine, each.index or index or "", each, defaults) for each in gets]}


def _find(shard: Shard, id: str, realtime: bool) -> Stored | None:
    with shard.counters.timing("gets"):
        if realtime:
            stored = shard.find([id], keys_of([id]), whole=True).get(id)
        else:
            stored = dict(find_stored(shard.snapshot(), [id], keys_of([id]), whole=True)).get(id)
    if stored and stored.exists:
        return stored
    shard.counters.add(gets_missing=1)
    return None


def _get_or_error(engine: Engine, index: str, asked: Get, defaults: Json) -> Json:
    own = {name: getattr(asked, name) for name in ("routing", "version", "source", "stored_fields")}
    try:
        return get(
            engine, index, asked.id or "", **defaults | {k: v for k, v in own.items() if v is not None}
        )
    except EsplanError as error:
        return {"_index": index, "_id": asked.id, "error": error.body()["error"]}
