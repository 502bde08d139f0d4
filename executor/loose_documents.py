"""Searching documents that come with a request, and belong to no shard."""

from collections.abc import Sequence

import numpy as np

from esplan.executor.searcher import Searcher
from esplan.schema.documents import parse_documents
from esplan.schema.mapping import Mapping
from esplan.storage.build import Documents, build_segment
from esplan.storage.ids import keys_of
from esplan.storage.snapshot import Leaf, Snapshot


def searcher_over(sources: Sequence[bytes], mapping: Mapping, index: str, now: int) -> Searcher:
    """It has one leaf, in which a document's id is its place among `sources`."""
    numbers = np.arange(len(sources))
    ids = [str(number) for number in numbers]
    batch, errors, mapping = parse_documents(mapping, sources, ids)
    if errors:
        raise errors[min(errors)]
    documents = Documents(batch, ids, keys_of(ids), list(sources), [None] * len(ids), numbers + 1, numbers)
    return Searcher(
        Snapshot((Leaf.of(build_segment("loose", mapping, [documents])),)), mapping, index, now=now
    )
