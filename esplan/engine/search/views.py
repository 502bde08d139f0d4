"""The shards that a search covers, each as it is at one moment."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from esplan.engine.blocks import require_unblocked
from esplan.engine.index import Index
from esplan.engine.search.options import SearchOptions
from esplan.engine.shard import Shard
from esplan.engine.targets import Target
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.storage.snapshot import Snapshot

_ANY_COPY = ("_local", "_only_local", "_prefer_nodes:", "_only_nodes:")


@dataclass(slots=True)
class View:
    index: Index
    shard: Shard
    snapshot: Snapshot
    filter: Json | None
    """That of the alias through which the index was named."""
    preference: str | None = None


def views_of(targets: Sequence[Target], options: SearchOptions) -> list[View]:
    """In the order that breaks ties between hits: by index name, and then by shard."""
    views, preferred = [], _preferred_shards(options.preference) if options.preference else None
    for target in sorted(targets, key=lambda target: target.index.name) if len(targets) > 1 else targets:
        index = target.index
        require_unblocked(index, "read")
        for shard in index.shards_for(_routings(target.routing, options.routing)):
            if preferred is None or shard.number in preferred:
                views.append(View(index, shard, shard.snapshot(), target.filter, options.preference))
    return views


def _routings(of_alias: frozenset[str] | None, asked: frozenset[str] | None) -> frozenset[str] | None:
    return of_alias & asked if of_alias and asked else of_alias or asked


def _preferred_shards(preference: str) -> set[int] | None:
    if preference.startswith("_shards:"):
        numbers = preference.removeprefix("_shards:").partition("|")[0].split(",")
        if all(number.isascii() and number.isdigit() for number in numbers):
            return set(map(int, numbers))
    elif not preference.startswith("_") or preference.startswith(_ANY_COPY):
        return None
    raise EsplanError(f"no Preference for [{preference}]")
