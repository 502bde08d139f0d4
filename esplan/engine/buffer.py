"""Writes that are in no segment yet, and how to find a document's latest state."""

import logging
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from esplan.runtime import bitsets
from esplan.runtime.arrays import I64
from esplan.schema.batch import Batch
from esplan.schema.documents import parse_documents
from esplan.schema.mapping import Mapping
from esplan.storage.build import Documents
from esplan.storage.ids import keys_of
from esplan.storage.log import Changes
from esplan.storage.snapshot import Snapshot

_BYTES_A_WRITE, _BYTES_A_BATCH = 100, 2_000  # What they weigh beyond their sources, roughly.


class Stored(NamedTuple):
    """A document's latest state. Its routing and source are only there if they were asked for."""

    version: int
    seq_no: int
    exists: bool = True
    routing: str | None = None
    source: bytes | None = None


class Buffer:
    def __init__(self) -> None:
        self.groups: list[Documents] = []
        self.replaced: list[int] = []  # sequence numbers, of documents here or in earlier segments
        self.size = 0  # in bytes
        self.next_seq_no = 0
        self._latest: dict[str, Stored] = {}
        self._unread: list[Changes] = []  # Loads with generated ids never look anything up.

    def add(self, changes: Changes, batch: Batch | None, keys: I64 | None) -> None:
        """`batch` has the documents among `changes`, and `keys`, if known, those of all its ids."""
        self._unread.append(changes)
        self.replaced += changes.replaced
        self.next_seq_no = changes.first_seq_no + len(changes.ids)
        self.size += _BYTES_A_BATCH + _BYTES_A_WRITE * len(changes.ids)
        if batch is not None and batch.row_count:
            self.groups.append(_documents(changes, batch, keys_of(changes.ids) if keys is None else keys))
            self.size += sum(map(len, self.groups[-1].sources))

    def latest(self) -> dict[str, Stored]:
        """By id. Requires the shard's lock."""
        for changes in self._unread:
            exists = [source is not None for source in changes.sources]
            states = map(
                Stored,
                changes.versions,
                count(changes.first_seq_no),
                exists,
                changes.routings,
                changes.sources,
            )
            self._latest.update(zip(changes.ids, states, strict=True))
        self._unread.clear()
        return self._latest


def parse_again(mapping: Mapping, changes: Changes) -> Batch:
    """The documents among changes that were accepted before."""
    kept = [at for at, source in enumerate(changes.sources) if source is not None]
    ids, routings = [changes.ids[at] for at in kept], [changes.routings[at] for at in kept]
    sources = list(filter(None, changes.sources))
    batch, errors, _ = parse_documents(mapping, sources, ids, routings)
    for at, error in errors.items():  # A field that was mapped since may refuse what had been passed over.
        logging.getLogger("esplan").warning("[%s] keeps only its source: %s", ids[at], error.reason)
        sources[at] = b"{}"
    return parse_documents(mapping, sources, ids, routings)[0] if errors else batch


def _documents(changes: Changes, batch: Batch, keys: I64) -> Documents:
    ids, routings, versions = changes.ids, changes.routings, np.array(changes.versions, np.int64)
    sources = [source for source in changes.sources if source is not None]
    kept = np.arange(len(ids))
    if len(sources) < len(ids):
        kept = np.flatnonzero([source is not None for source in changes.sources])
        ids, routings = [ids[at] for at in kept], [routings[at] for at in kept]
    return Documents(batch, ids, keys[kept], sources, routings, versions[kept], changes.first_seq_no + kept)


def find_stored(
    snapshot: Snapshot, ids: Sequence[str], keys: I64, *, whole: bool
) -> Iterator[tuple[str, Stored]]:
    """The live documents among `ids`; if `whole`, with their routings and sources."""
    for leaf in snapshot.leaves:
        segment = leaf.segment
        if not (pairs := segment.stored_ids.find(ids, keys)):
            continue
        asked, documents = np.array(pairs).T
        rows = segment.rows_of(documents)
        live = bitsets.contains(leaf.live, rows)
        rows = rows[live]
        facts: list[Sequence[object]] = [segment.versions(rows).tolist(), segment.seq_nos(rows).tolist()]
        if whole:
            facts += [[True] * len(rows), segment.routings(rows), segment.sources(rows)]
        yield from zip([ids[at] for at in asked[live].tolist()], map(Stored, *facts), strict=True)
