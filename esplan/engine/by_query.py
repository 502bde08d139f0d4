"""Deleting, updating and copying the documents that a query finds, a batch at a time from one snapshot."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from http import HTTPStatus
from itertools import chain, islice
from typing import NamedTuple, TypeAlias

import orjson

from esplan.engine.bulk import execute
from esplan.engine.node import Engine
from esplan.engine.search.api import scan
from esplan.engine.search.options import DEFAULT_OPTIONS, SearchOptions
from esplan.engine.targets import Target
from esplan.engine.writes import Action, Write
from esplan.grammar.by_query import DeleteByQuery, Limits, Reindex, ReindexDestination, UpdateByQuery
from esplan.grammar.faults import invalid_request, parse
from esplan.grammar.hits import SourceFilter
from esplan.grammar.scripts import Script
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json, dumps, plain

Change: TypeAlias = tuple[Write, bytes | None] | None  # A write and its body, or nothing to do.

_OUTCOMES = ("updated", "created", "deleted", "batches", "version_conflicts", "noops")
_UNTHROTTLED = {
    "retries": {"bulk": 0, "search": 0},
    "throttled_millis": 0,
    "requests_per_second": -1.0,
    "throttled_until_millis": 0,
}


class JobOptions(NamedTuple):
    batch_size: int = 1000
    refresh: bool = False
    pipeline: str | None = None
    require_alias: bool = False
    search: SearchOptions = DEFAULT_OPTIONS


def delete_by_query(engine: Engine, targets: Sequence[Target], body: Json, options: JobOptions) -> Json:
    request = parse(DeleteByQuery, body, name="delete_by_query")
    if request.query is None:
        raise invalid_request("query is missing")
    search = request.search_body() | {"_source": False}
    response = _run(engine, targets, search, request, options, lambda hit: (_in_place("delete", hit), None))
    return {key: value for key, value in response.items() if key not in ("created", "updated")}


def update_by_query(engine: Engine, targets: Sequence[Target], body: Json, options: JobOptions) -> Json:
    request = parse(UpdateByQuery, body, name="update_by_query")
    edit = _editor(engine, request.script, movable=False)

    def change(hit: Json) -> Change:
        return edit(replace(_in_place("index", hit), pipeline=options.pipeline), hit)

    search = request.search_body() | {"_source": {"exclude_vectors": False}}
    response = _run(engine, targets, search, request, options, change)
    return {key: value for key, value in response.items() if key != "created"}


def reindex(engine: Engine, body: Json, options: JobOptions) -> Json:
    request = parse(Reindex, body, name="reindex")
    source, dest = request.source, request.dest
    targets = engine.resolve(",".join(source.index))
    if not targets:
        raise invalid_request("use _all if you really want to copy from all existing indexes")
    if dest.index in engine.catalog.aliases or dest.index in engine.catalog.entries:
        written = engine.write_target(dest.index).index
        if any(target.index is written for target in targets):
            raise invalid_request(f"reindex cannot write into an index its reading from [{written.name}]")
    wanted = parse(SourceFilter, source.source if source.source is not None else {}, "source", "_source")
    if not wanted.enabled:
        raise invalid_request("_source:false is not supported in this context")
    search = source.search_body() | {
        "_source": {"includes": wanted.includes, "excludes": wanted.excludes, "exclude_vectors": False}
    }
    edit = _editor(engine, request.script, movable=True)
    options = options._replace(batch_size=source.size or options.batch_size)
    return _run(engine, targets, search, request, options, lambda hit: edit(_copy(dest, hit, options), hit))


def _run(
    engine: Engine,
    targets: Sequence[Target],
    search: Json,
    limits: Limits,
    options: JobOptions,
    change: Callable[[Json], Change],
) -> Json:
    """It stops after the batch in which a write fails. What was written before stays."""
    started, tally = time.perf_counter(), Counter[str]()
    failures: list[Json] = []
    touched: set[str] = set()
    search = search | {"size": options.batch_size, "version": True, "seq_no_primary_term": True}
    hits = islice(chain.from_iterable(scan(engine, targets, search, options.search)), limits.max_docs)
    while not failures and (batch := list(islice(hits, options.batch_size))):
        changes = [each for each in map(change, batch) if each]
        tally.update(total=len(batch), batches=1, noops=len(batch) - len(changes))
        items = _write(engine, changes)
        failures += _record(items, tally, limits)
        touched.update(item["_index"] for item in items if "result" in item)
    if options.refresh:
        for name in touched:
            engine.read_target(name).index.refresh()
    total = tally["total"] + sum(1 for _ in hits)
    head = {"took": int((time.perf_counter() - started) * 1000), "timed_out": False, "total": total}
    return {**head, **{name: tally[name] for name in _OUTCOMES}, **_UNTHROTTLED, "failures": failures}


def _write(engine: Engine, changes: list[tuple[Write, bytes | None]]) -> list[Json]:
    """The item of a bulk's response for each."""
    if not changes:
        return []
    response = plain(execute(engine, [write for write, _ in changes], [body for _, body in changes]))
    return [result for item in response["items"] for result in item.values()]


def _record(items: list[Json], tally: Counter[str], limits: Limits) -> Iterator[Json]:
    """Count the outcomes, and yield the failures."""
    for item in items:
        conflict = item["status"] == HTTPStatus.CONFLICT
        tally["version_conflicts" if conflict else item.get("result", "failed")] += 1
        if "error" in item and not (conflict and limits.conflicts == "proceed"):
            yield {
                "index": item["_index"],
                "id": item["_id"],
                "cause": item["error"],
                "status": item["status"],
            }


def _in_place(action: Action, hit: Json) -> Write:
    """A write that fails if the document has changed since it was found."""
    unchanged = {"if_seq_no": hit["_seq_no"], "if_primary_term": hit["_primary_term"]}
    return Write(action, hit["_index"], hit["_id"], hit.get("_routing"), **unchanged)


def _copy(dest: ReindexDestination, hit: Json, options: JobOptions) -> Write:
    routing = hit.get("_routing") if dest.routing == "keep" else dest.routing.partition("=")[2] or None
    version = None if dest.version_type == "internal" else hit["_version"]
    write = Write(dest.op_type, dest.index, hit["_id"], routing, version, dest.version_type)
    return replace(write, pipeline=dest.pipeline, require_alias=options.require_alias)


def _editor(engine: Engine, model: Script | None, *, movable: bool) -> Callable[[Write, Json], Change]:
    """What the script, if any, makes of the write for a hit."""
    if model is None:
        return lambda write, hit: (write, dumps(_source_of(hit)))
    from esplan.planner.scripts.compiled import Purpose, load_script

    script, now = load_script(model, Purpose.UPDATE, engine.stored_script), engine.clock.millis()

    def edit(write: Write, hit: Json) -> Change:
        place = {key: hit.get(key) for key in ("_index", "_id", "_routing", "_version")}
        after = script.update(
            {**place, "op": "index", "_now": now, "_source": orjson.loads(dumps(_source_of(hit)))}
        )
        if moved := {key: after.get(key) for key, value in place.items() if after.get(key) != value}:
            if not movable:
                raise EsplanError(f"{next(iter(moved))} cannot be updated")
            write = _moved(write, moved)
        return _scripted(write, after)

    return edit


def _source_of(hit: Json) -> object:
    if "_source" not in hit:
        raise EsplanError(f"[{hit['_index']}][{hit['_id']}] didn't store _source")
    return hit["_source"]


def _moved(write: Write, moved: Json) -> Write:
    if not isinstance(moved.get("_version"), int | None):
        raise EsplanError(f"_version [{moved['_version']}] must be a whole number")
    typed = {key: value if value is None or key == "_version" else str(value) for key, value in moved.items()}
    return replace(write, **{key.removeprefix("_"): value for key, value in typed.items()})  # type: ignore[arg-type]


def _scripted(write: Write, ctx: Json) -> Change:
    op = ctx.get("op")
    if op not in ("index", "noop", "delete"):
        raise EsplanError(f"[op] must be one of [delete, index, noop], not [{op}]")
    if op == "delete":
        return replace(write, action="delete"), None
    return None if op == "noop" else (write, dumps(ctx.get("_source")))
