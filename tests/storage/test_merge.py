import random
from itertools import pairwise

import numpy as np
import pytest

from esplan.storage import file, merge_postings, sources
from esplan.storage.check import check_segment
from esplan.storage.merge import merge_segments
from esplan.storage.snapshot import Leaf, Snapshot
from tests.storage.corpus import corpus, segment_of


def merged(leaves, path=None):
    return merge_segments(
        "_9", [(leaf.segment, leaf.segment.documents_in(leaf.live)) for leaf in leaves], path
    )


def contents(segment, kind, name):
    return {key: np.asarray(value).tolist() for key, value in segment.file.read(kind, name).items()}


def live_ids(snapshot):
    return [
        id
        for leaf in snapshot.leaves
        for id in leaf.segment.ids(np.unpackbits(leaf.visible.view(np.uint8), bitorder="little").nonzero()[0])
    ]


@pytest.mark.parametrize(
    ("seed", "count", "deleted"), [(1, 2500, 0.1), (2, 40, 0.5), (3, 600, 0), (4, 8, 0.6)]
)
def test_a_merge_equals_a_build_of_the_live_documents(seed, count, deleted, tmp_path, monkeypatch):
    monkeypatch.setattr(merge_postings, "POSTINGS_AT_A_TIME", 500)
    monkeypatch.setattr(file, "SPOOL_BYTES", 1000)
    monkeypatch.setattr(sources, "TRAINING_BYTES", 50_000)
    rng = random.Random(seed)
    entries = corpus(rng, count, nested=seed != 3)
    dead = {entry[0] for entry in entries[1:] if rng.random() < deleted}
    cuts = [0, *sorted(rng.sample(range(1, count), 3)), count]
    leaves = [
        Leaf.of(segment_of(entries[a:b])).without(np.array([*dead], np.int64)) for a, b in pairwise(cuts)
    ]
    result = merged(leaves, tmp_path / "merged")
    expected = segment_of([entry for entry in entries if entry[0] not in dead])
    assert_same(result, expected)


def test_documents_can_be_put_in_any_order():
    rng = random.Random(6)
    entries = corpus(rng, 400)
    chosen = rng.sample(range(400), 350)
    result = merge_segments("_9", [(segment_of(entries), np.array(chosen))])
    assert_same(result, segment_of([entries[number] for number in chosen]))
    assert result.documents_with(np.array([entries[chosen[7]][0], 1])).tolist() == [7]


def assert_same(result, expected):
    check_segment(result)
    for kind in ("terms", "postings", "column", "vectors", "values"):
        for name in expected.file.names(kind).keys() - {"_source"}:
            assert contents(result, kind, name) == contents(expected, kind, name), (kind, name)
    rows = range(result.row_count)
    assert result.sources(rows) == expected.sources(rows)


def test_deletions_during_a_merge_carry_over():
    entries = corpus(random.Random(5), 12)
    before = Snapshot.of(Leaf.of(segment_of(entries[first : first + 3])) for first in range(0, 12, 3))
    inputs = before.leaves[1:3]
    meanwhile = before.changed(None, [entries[number][0] for number in (0, 3, 4, 5, 7)])
    after = meanwhile.merged(inputs, merged(inputs))
    assert live_ids(after) == live_ids(meanwhile) == [entries[n][1] for n in (1, 2, 6, 8, 9, 10, 11)]
    assert len(after.leaves) == 3
