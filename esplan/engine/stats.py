"""What `_stats` and `_segments` say about a shard."""

from esplan.engine.shard import Shard
from esplan.runtime import bitsets
from esplan.runtime.json import Json
from esplan.storage.disk import FORMAT_VERSION
from esplan.storage.snapshot import Leaf


def shard_stats(shard: Shard) -> Json:
    """As in Elasticsearch, `docs` counts what the last refresh saw, and nested objects too."""
    leaves, counters = shard.snapshot().leaves, shard.counters
    segments = [_sizes(leaf) for leaf in leaves]
    live, deleted, size = (
        sum(s[key] for s in segments) for key in ("num_docs", "deleted_docs", "size_in_bytes")
    )
    logged, log_bytes = (shard.uncommitted, shard.log.record_bytes) if shard.log else (0, 0)
    return {
        "docs": {"count": live, "deleted": deleted, "total_size_in_bytes": size},
        "store": {"size_in_bytes": size, "total_data_set_size_in_bytes": size, "reserved_in_bytes": 0},
        "indexing": {
            "index_total": counters["indexed"],
            "index_time_in_millis": counters.millis("write_runs"),
            "index_failed": counters["failed"],
            "delete_total": counters["deleted"],
            "noop_update_total": counters["noops"],
        },
        "get": {
            "total": counters["gets"],
            "time_in_millis": counters.millis("gets"),
            "exists_total": counters["gets"] - counters["gets_missing"],
            "missing_total": counters["gets_missing"],
        },
        "merges": {
            **_total(shard, "merges"),
            "total_docs": counters["merged_docs"],
            "total_size_in_bytes": counters["merged_bytes"],
        },
        "refresh": _total(shard, "refreshes"),
        "flush": _total(shard, "flushes"),
        "segments": {
            "count": len(leaves),
            "memory_in_bytes": 0,
            "index_writer_memory_in_bytes": shard.buffered_bytes,
        },
        "translog": {
            "operations": logged,
            "size_in_bytes": log_bytes,
            "uncommitted_operations": logged,
            "uncommitted_size_in_bytes": log_bytes,
        },
    }


def segment_listing(shard: Shard) -> dict[str, Json]:
    """By name, the segments that searches see."""
    committed = shard.folder.committed if shard.folder else frozenset()
    return {
        leaf.segment.name: {
            "generation": int(leaf.segment.name[1:]),
            **_sizes(leaf),
            "committed": leaf.segment.name in committed,
            "search": True,
            "version": str(FORMAT_VERSION),
            "compound": True,
        }
        for leaf in shard.snapshot().leaves
    }


def _sizes(leaf: Leaf) -> Json:
    live = bitsets.count(leaf.live)
    return {
        "num_docs": live,
        "deleted_docs": leaf.segment.row_count - live,
        "size_in_bytes": len(leaf.segment.buffer),
    }


def _total(shard: Shard, name: str) -> Json:
    return {"total": shard.counters[name], "total_time_in_millis": shard.counters.millis(name)}
