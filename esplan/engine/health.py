"""The health of indices. In one process there are no replicas to miss, so an index that exists is green."""

from collections import Counter
from collections.abc import Iterable

from esplan.engine.catalog import Entry
from esplan.engine.index import Index
from esplan.engine.shard import Shard
from esplan.runtime.json import Json

STATUSES = ("red", "yellow", "green")
_COUNTS = (
    "active_primary_shards",
    "active_shards",
    "relocating_shards",
    "initializing_shards",
    "unassigned_shards",
    "unassigned_primary_shards",
)


def health(entries: list[Entry], level: str = "cluster") -> Json:
    counts = _shard_counts(shard for entry in entries for shard in entry.index.shards)
    wanted = counts["active_shards"] + counts["initializing_shards"] + counts["unassigned_shards"]
    report = {
        "number_of_nodes": 1,
        "number_of_data_nodes": 1,
        **counts,
        "delayed_unassigned_shards": 0,
        "number_of_pending_tasks": 0,
        "number_of_in_flight_fetch": 0,
        "task_max_waiting_in_queue_millis": 0,
        "active_shards_percent_as_number": 100 * counts["active_shards"] / wanted if wanted else 100.0,
    }
    if level == "cluster":
        return report
    return report | {"indices": {entry.index.name: _index_health(entry.index, level) for entry in entries}}


def status_of(index: Index) -> str:
    return str(_shard_counts(index.shards)["status"])


def _index_health(index: Index, level: str) -> Json:
    sizes = {"number_of_shards": len(index.shards), "number_of_replicas": index.settings.number_of_replicas}
    report: Json = sizes | _shard_counts(index.shards)
    if level == "shards":
        counts = {str(shard.number): _shard_counts([shard]) for shard in index.shards}
        report["shards"] = {
            number: own | {"primary_active": own["status"] != "red"} for number, own in counts.items()
        }
    return report


def _shard_counts(shards: Iterable[Shard]) -> Json:
    counts = Counter[str]()
    for shard in shards:
        if (locations := shard.locations()) is None:
            counts.update(active_primary_shards=1, active_shards=1)
            continue
        started = sum(location.started for location in locations)
        counts.update(
            active_primary_shards=int(started > 0),
            unassigned_primary_shards=int(not locations),
            active_shards=started,
            initializing_shards=len(locations) - started,
            unassigned_shards=1 + shard.mapping.settings.number_of_replicas - len(locations),
            inactive=int(not started),
        )
    short = counts["initializing_shards"] or counts["unassigned_shards"]
    status = "red" if counts["inactive"] else "yellow" if short else "green"
    return {"status": status, **{name: counts[name] for name in _COUNTS}}
