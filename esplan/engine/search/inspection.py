"""Questions about a query that return no hits: is it valid, and why does one document match or not."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from esplan.engine.search.compiling import compile_for, context_for
from esplan.engine.search.shard_search import ShardSearch
from esplan.engine.targets import Target
from esplan.executor.searcher import Searcher
from esplan.grammar.queries import QueryModel, parse_query
from esplan.grammar.request import parse_request
from esplan.planner.compiler import compile_query
from esplan.planner.request import invalid_search
from esplan.planner.rewrite import rewrite as rewrite_tree
from esplan.planner.tree import MatchAll, Query
from esplan.planner.whole_documents import as_lucene_runs
from esplan.runtime import bitsets
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.storage.snapshot import Snapshot

if TYPE_CHECKING:
    from esplan.engine.node import Engine
    from esplan.engine.shard import Shard


def explain(engine: Engine, target: Target, id: str, body: Json, routing: str | None = None) -> Json:
    """Without `explanation` if there is no such document."""
    if _query_of(body) is None:
        raise invalid_search("query is missing")
    index = target.index
    index.require_routing(id, routing)
    shard = index.shards[index.router.shard_of(id, routing)]
    snapshot = shard.snapshot()
    search = compile_for(engine, index, target.filter, parse_request(body), body, engine.clock.millis())
    answer = {"_index": index.name, "_id": id, "matched": False}
    if (doc := find_doc(snapshot, id)) is None:
        return answer
    (explanation,) = ShardSearch(search, snapshot, shard.number, 0, False).explain([doc])
    return answer | {"matched": explanation.matched, "explanation": explanation.to_json()}


def find_doc(snapshot: Snapshot, id: str) -> int | None:
    """The shard-wide number of the live document with this id."""
    for leaf in snapshot.leaves:
        rows = leaf.segment.find_ids([id])
        for row in rows[bitsets.contains(leaf.visible, rows)].tolist():
            return int(leaf.base + row)
    return None


def validate_query(
    engine: Engine,
    targets: Sequence[Target],
    body: Json,
    *,
    explain: bool = False,
    rewrite: bool = False,
    all_shards: bool = False,
) -> Json:
    try:
        model = _query_of(body)
    except EsplanError as error:
        return {"valid": False} | ({"error": _described(error)} if explain else {})
    verdicts = []
    for target in targets:
        for shard in target.index.shards if all_shards else target.index.shards[:1]:
            verdict: Json = {"index": target.index.name} | ({"shard": shard.number} if all_shards else {})
            try:
                verdict |= {"valid": True, "explanation": str(_tree(engine, target, shard, model, rewrite))}
            except EsplanError as error:
                verdict |= {"valid": False, "error": _described(error)}
            verdicts.append(verdict)
    shards = {"total": len(verdicts), "successful": len(verdicts), "failed": 0}
    details = {"explanations": verdicts} if explain or rewrite or all_shards else {}
    return {"_shards": shards, "valid": all(verdict["valid"] for verdict in verdicts), **details}


def _query_of(body: Json) -> QueryModel | None:
    if strangers := sorted(body.keys() - {"query"}):
        raise EsplanError(f"request does not support [{strangers[0]}]", "parsing_exception")
    return parse_query(body["query"]) if "query" in body else None


def _tree(engine: Engine, target: Target, shard: Shard, model: QueryModel | None, rewrite: bool) -> Query:
    ctx = context_for(engine, target.index, engine.clock.millis())
    tree = compile_query(model, ctx) if model else MatchAll()
    alias_filter = compile_query(parse_query(target.filter), ctx) if target.filter else None
    tree = as_lucene_runs(tree, alias_filter, ctx.mapping)
    if not rewrite:
        return tree
    searcher = Searcher(shard.snapshot(), ctx.mapping, ctx.index, shard.number, ctx.now)
    return rewrite_tree(searcher.expanded(tree), True)[0]


def _described(error: EsplanError) -> str:
    return f"{error.type}: {error.reason}"
