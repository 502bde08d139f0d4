import pytest

from esplan.engine.routing import Router
from esplan.schema.settings import IndexSettings

IDS = ["1", "2", "3", "4", "5", "6", "hello", "路由", "😀"]


@pytest.mark.parametrize(
    ("compat", "shards"), [(8, [2, 1, 1, 1, 0, 2, 2, 1, 0]), (9, [2, 0, 2, 0, 0, 0, 1, 1, 0])]
)
def test_ids_go_where_each_version_sends_them(compat, shards):
    router = Router(IndexSettings.parse({"number_of_shards": 3}), compat)
    assert [router.shard_of(id) for id in IDS] == [router.shard_of("x", routing) for routing in IDS] == shards


def test_a_partition_spreads_one_routing_over_a_few_shards():
    router = Router(IndexSettings.parse({"number_of_shards": 5, "routing_partition_size": 2}), 9)
    used = sorted({router.shard_of(id, "left") for id in IDS})
    assert used == router.shards_of(["left"]) and len(used) == 2
