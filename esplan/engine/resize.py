"""`_split`, `_shrink` and `_clone`: a new index with the same documents, routed to its own shards."""

from typing import Literal

import numpy as np

from esplan.engine.buffer import parse_again
from esplan.engine.index import Index
from esplan.runtime.arrays import I32
from esplan.runtime.errors import EsplanError
from esplan.schema.settings import IndexSettings
from esplan.storage.ids import keys_of
from esplan.storage.log import Changes
from esplan.storage.segment import Segment

ROWS_AT_A_TIME = 5_000


def check_resize(source: Index, target: IndexSettings, kind: Literal["split", "shrink", "clone"]) -> None:
    if not (source.settings["blocks.write"] or source.settings["blocks.read_only"]):
        reason = f'index {source.name} must be read-only to resize index. use "index.blocks.write=true"'
        raise EsplanError(reason, "illegal_state_exception")
    old, new = source.settings.number_of_shards, target.number_of_shards
    counts = f"the number of source shards [{old}] must be"
    if kind == "clone" and new != old:
        raise EsplanError(
            f"the number of target shards ({new}) must be the same as the number of source shards ({old})"
        )
    if kind == "split" and new <= old:
        raise EsplanError(f"{counts} less that the number of target shards [{new}]")
    if kind == "split" and new % old:
        raise EsplanError(f"{counts} a factor of [{new}]")
    if kind == "shrink" and new >= old:
        raise EsplanError(
            f"the number of target shards [{new}] must be less that the number of source shards [{old}]"
        )
    if kind == "shrink" and old % new:
        raise EsplanError(f"{counts} a multiple of [{new}]")


def copy_documents(source: Index, target: Index) -> None:
    """Documents are analysed again, and keep their order, versions and routing."""
    with target.write_lock:
        for shard in source.shards:
            shard.refresh()
            for leaf in shard.snapshot().leaves:
                rows = leaf.segment.rows_of(leaf.segment.documents_in(leaf.visible))
                for first in range(0, len(rows), ROWS_AT_A_TIME):
                    _copy(leaf.segment, rows[first : first + ROWS_AT_A_TIME], target)
        target.flush()
        target.refresh()


def _copy(segment: Segment, rows: I32, target: Index) -> None:
    numbers = np.array(list(map(target.router.shard_of, segment.ids(rows), segment.routings(rows))))
    for number in np.unique(numbers).tolist():
        shard, own = target.shards[number], rows[numbers == number]
        ids, versions, routings = segment.ids(own), segment.versions(own).tolist(), segment.routings(own)
        changes = Changes(shard.next_seq_no, 0, ids, versions, routings, [], [*segment.sources(own)])
        target.reserve_keys(keys := keys_of(ids))
        shard.append(changes, parse_again(target.mapping, changes), keys)
