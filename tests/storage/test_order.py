import pytest

from tests.engine.writing import open_engine, searchable, write

SIZES = {"a": [3], "b": [], "c": [1, 9], "d": [3], "e": [5]}


def ids(index):
    index.refresh()
    return "".join(id for id, *_ in searchable(index))


@pytest.mark.parametrize(
    ("sort", "expected"),
    [
        ({"field": "size"}, "cadeb"),
        ({"field": "size", "order": "desc"}, "ceadb"),
        ({"field": "size", "mode": "max", "missing": "_first"}, "badec"),
        ({"field": ["size", "name"], "order": ["asc", "desc"]}, "cdaeb"),
    ],
)
@pytest.mark.parametrize("merged", [False, True])
def test_an_index_sort_orders_each_segment(sort, expected, merged):
    mappings = {"properties": {"size": {"type": "long"}, "name": {"type": "keyword"}}}
    with open_engine() as engine:
        index = engine.create_index("books", {"settings": {"sort": sort}, "mappings": mappings})
        for id, sizes in SIZES.items():
            write(engine, "index", id, {"size": sizes, "name": id})
            if merged:
                index.force_merge(1)
        assert ids(index) == expected
        write(engine, "delete", "c")
        assert ids(index) == expected.replace("c", "")


@pytest.mark.parametrize(("field", "expected"), [("@timestamp", "cab"), ("time", "abc")])
def test_segments_go_by_their_latest_timestamp(field, expected):
    with open_engine() as engine:
        index = engine.create_index("books", {"mappings": {"properties": {field: {"type": "date"}}}})
        for id, day in {"a": "2024-01-01", "b": None, "c": "2025-01-01"}.items():
            write(engine, "index", id, {field: day})
            index.refresh()
        assert ids(index) == expected


def test_a_timestamp_that_is_mapped_later_counts_once_the_index_is_reopened():
    with open_engine() as engine:
        for id, day in {"a": "2024-01-01", "b": "2025-01-01"}.items():
            write(engine, "index", id, {"@timestamp": day})
            engine.indices["books"].refresh()
        assert ids(engine.indices["books"]) == "ab"
        engine.indices["books"].reopen()
        assert ids(engine.indices["books"]) == "ba"
