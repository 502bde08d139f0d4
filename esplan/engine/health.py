"""The health of indices. There are no replicas to miss, so an index that exists is green."""

from esplan.engine.catalog import Entry
from esplan.runtime.json import Json


def health(entries: list[Entry], level: str = "cluster") -> Json:
    report = {
        "number_of_nodes": 1,
        "number_of_data_nodes": 1,
        **_shard_counts(sum(len(entry.index.shards) for entry in entries)),
        "delayed_unassigned_shards": 0,
        "number_of_pending_tasks": 0,
        "number_of_in_flight_fetch": 0,
        "task_max_waiting_in_queue_millis": 0,
        "active_shards_percent_as_number": 100.0,
    }
    if level == "cluster":
        return report
    return report | {"indices": {entry.index.name: _index_health(entry, level) for entry in entries}}


def _index_health(entry: Entry, level: str) -> Json:
    shards, replicas = len(entry.index.shards), entry.index.settings.number_of_replicas
    report = {"number_of_shards": shards, "number_of_replicas": replicas, **_shard_counts(shards)}
    if level == "shards":
        report["shards"] = {
            str(number): _shard_counts(1) | {"primary_active": True} for number in range(shards)
        }
    return report


def _shard_counts(active: int) -> Json:
    idle = ("relocating_shards", "initializing_shards", "unassigned_shards", "unassigned_primary_shards")
    return {
        "status": "green",
        "active_primary_shards": active,
        "active_shards": active,
        **dict.fromkeys(idle, 0),
    }
