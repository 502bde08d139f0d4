import gc
import weakref
from random import Random

import esplan
from esplan.cli.workload import MAPPINGS, sample_document, sample_requests


def test_no_search_keeps_a_merged_segment_until_a_garbage_collection():
    random = Random(0)
    with esplan.memory(deterministic=True) as engine:
        index = engine.create_index("a", mappings=MAPPINGS)
        for _ in range(2):
            index.bulk([sample_document(number, random) for number in range(20)], refresh=True)
        (shard,) = engine.node.read_target("a").index.shards
        segments = [weakref.ref(leaf.segment) for leaf in shard.snapshot().leaves]
        gc.disable()
        try:
            for request in sample_requests():
                index.search(request)
            index.force_merge()
            assert [segment() for segment in segments] == [None, None]
        finally:
            gc.enable()
