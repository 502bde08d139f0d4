"""What `_stats` and `_segments` say about a shard."""

from esplan.engine.counters import Counters
from esplan.engine.shard import Shard
from esplan.runtime import bitsets
from esplan.runtime.json import Json
from esplan.storage.disk import FORMAT_VERSION
from esplan.storage.snapshot import Leaf


def shard_stats(shard: Shard) -> Json:
    """As in Elasticsearch, `docs` counts what the last refresh saw, and nested objects too."""
    leaves, (counters, buffered_bytes, logged, log_bytes, _) = shard.snapshot().leaves, shard.activity()
    segments = [_sizes(leaf) for leaf in leaves]
    live, deleted, size = (
        sum(s[key] for s in segments) for key in ("num_docs", "deleted_docs", "size_in_bytes")
    )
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
            **_total(counters, "merges"),
            "total_docs": counters["merged_docs"],
            "total_size_in_bytes": counters["merged_bytes"],
        },
        "refresh": _total(counters, "refreshes"),
        "flush": _total(counters, "flushes"),
        "segments": {
            "count": len(leaves),
            "memory_in_bytes": 0,
            "index_writer_memory_in_bytes": buffered_bytes,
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
    committed = shard.activity().committed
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


def _total(counters: Counters, name: str) -> Json:
    return {"total": counters[name], "total_time_in_millis": counters.millis(name)}
