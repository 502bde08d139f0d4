from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from random import Random

import numpy as np
import pytest

import esplan
from esplan.runtime.errors import EsplanError

pa = pytest.importorskip("pyarrow")

from esplan.engine.tables import loading  # noqa: E402
from esplan.engine.tables.cells import cells_of  # noqa: E402
from esplan.engine.tables.export import to_arrow  # noqa: E402

MAPPINGS = {
    "properties": {
        "title": {"type": "text"},
        "tags": {"type": "keyword", "null_value": "none"},
        "count": {"type": "byte"},
        "at": {"type": "date"},
        "parts": {"type": "nested", "properties": {"weight": {"type": "float"}}},
        "vector": {"type": "dense_vector", "dims": 3, "similarity": "cosine"},
    }
}
SEARCH = {
    "size": 200,
    "version": True,
    "query": {"bool": {"should": [{"match": {"title": "red"}}, {"match_all": {}}]}},
    "docvalue_fields": ["tags", "count", "at", "extra.size"],
    "knn": {"field": "vector", "query_vector": [1, 2, 3], "k": 5},
    "aggs": {"parts": {"nested": {"path": "parts"}, "aggs": {"sum": {"sum": {"field": "parts.weight"}}}}},
}


def load(engine, name, table, **vectors):
    """The errors, by row."""
    responses = [
        r["index"]
        for items in loading.load(engine.node, name, table, vectors)
        for r in items.responses("false")
    ]
    engine.index(name).refresh()
    return {row: response["error"] for row, response in enumerate(responses) if "error" in response}


def export(engine, name, body):
    return to_arrow(engine.node, engine.node.resolve(name), body)


def random_rows(random, count):
    maybe = lambda value: value if random.random() < 0.8 else None  # noqa: E731
    return [
        {
            "_id": str(random.randrange(count * 2)),
            "title": maybe(" ".join(random.choices(["red", "green", "blue"], k=3))),
            "tags": maybe([maybe(tag) for tag in random.sample("abcd", random.randrange(3))]),
            "count": maybe(random.randrange(140)),  # Some do not fit a byte.
            "at": maybe(f"2024-03-0{random.randint(1, 9)}T10:00:00.000Z"),
            "parts": [{"weight": random.randrange(8) / 4}] if random.random() < 0.2 else None,
            "extra": maybe({"size": maybe(random.randrange(9))}),
            "vector": [float(random.randrange(2)) for _ in range(3)],  # Some have no direction.
        }
        for _ in range(count)
    ]


@pytest.mark.parametrize("shards", [1, 3])
@pytest.mark.parametrize("with_nested", [False, True])
def test_a_table_gives_what_a_bulk_of_its_rows_gives(shards, with_nested, monkeypatch):
    monkeypatch.setattr(loading, "ROWS_AT_A_TIME", 50)
    rows = random_rows(Random(shards), 150)
    rows = rows if with_nested else [{key: row[key] for key in row if key != "parts"} for row in rows]
    answers = []
    for as_table in (False, True):
        engine = esplan.memory(deterministic=True)
        index = engine.create_index("t", mappings=MAPPINGS, settings={"number_of_shards": shards})
        if as_table:
            vectors = np.array([row["vector"] for row in rows], np.float32)
            errors = list(
                load(engine, "t", pa.Table.from_pylist(rows).drop_columns("vector"), vector=vectors).values()
            )
        else:
            with pytest.raises(EsplanError) as refused:
                index.bulk(rows, refresh=True)
            errors = [item["error"] for item in refused.value.failures]
        answers.append((errors, index.mappings, index.search(SEARCH) | {"took": 0}))
    assert answers[0] == answers[1]


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        (pa.array([0.1, None, float("nan")], pa.float32()), [0.1, None, None]),
        (pa.array([Decimal("1.50"), None]), [1.5, None]),
        (pa.array([1500, None], pa.timestamp("ms", "Asia/Tokyo")), ["1970-01-01T00:00:01.500Z", None]),
        (pa.array([date(2024, 2, 29)]), ["2024-02-29"]),
        (pa.array([b"\xff", None]), ["/w==", None]),
        (pa.array([[0], [1, None], None, []])[1:], [[1, None], None, []]),
        (pa.array([[1, 2], None, [3, 4]], pa.list_(pa.int8(), 2)), [[1, 2], None, [3, 4]]),
        (pa.array([{"on": date(2024, 1, 2)}, None]), [{"on": "2024-01-02"}, None]),
        (pa.array([[("a", 1)], None, []], pa.map_(pa.string(), pa.int8())), [{"a": 1}, None, {}]),
        (pa.array(["x", None, "x"]).dictionary_encode(), ["x", None, "x"]),
    ],
)
def test_cells_are_json_values(column, cells):
    assert cells_of(column, "c") == cells


@pytest.mark.parametrize("kind", ["parquet", "pandas", "polars"])
def test_rows_survive_a_restart_and_come_back_as_a_table(kind, tmp_path):
    table = pa.table(
        {
            "_id": ["a", "b"],
            "title": ["red", None],
            "tags": [["x", "y"], []],
            "at": pa.array([datetime(2024, 1, 2, 3, tzinfo=UTC), None], pa.timestamp("ms", "UTC")),
            "vector": pa.array([[0.1, 2, 3], [4, 5, 6]], pa.list_(pa.float32())),
        }
    )
    if kind == "parquet":
        pytest.importorskip("pyarrow.parquet").write_table(table, given := tmp_path / "rows.parquet")
    else:
        library = pytest.importorskip(kind)
        given = table.to_pandas().set_index("_id") if kind == "pandas" else library.from_arrow(table)
    with esplan.open(tmp_path / "data") as engine:
        engine.create_index("t", mappings=MAPPINGS)
        assert load(engine, "t", given) == {}
    with esplan.open(tmp_path / "data") as engine:
        exported = export(engine, "t", {"_source": {"exclude_vectors": False}})
    assert exported.select(table.column_names).equals(table)


def test_exported_columns_take_the_types_of_their_fields():
    engine = esplan.memory()
    index = engine.create_index("t", mappings=MAPPINGS | {"dynamic": False})
    index.bulk(
        [{"count": "7", "at": 86_400_000, "tags": "a", "any": 1}, {"tags": ["b"], "any": {"a": 1}}],
        refresh=True,
    )
    assert export(engine, "t", {}).drop_columns(["_index", "_id"]).to_pydict() == {
        "_score": [1, 1],
        "count": [7, None],
        "at": [datetime(1970, 1, 2, tzinfo=UTC), None],
        "tags": [["a"], ["b"]],
        "any": ["1", '{"a":1}'],
    }
    assert export(engine, "t", {"size": 1, "_source": False, "fields": ["count"]})["count"].to_pylist() == [
        [7]
    ]
    assert export(engine, "t", {"query": {"match_none": {}}}).column_names == ["_index", "_id", "_score"]


@pytest.mark.parametrize(
    ("table", "vectors", "reason"),
    [
        ([{"a": 1}], {}, r"a \[list\] is not a table"),
        ("no-such.parquet", {}, "there is no file or folder"),
        (__file__, {}, "failed to read the table"),
        (pa.table({"a": [timedelta(1)]}), {}, r"the column \[a\] has the type \[duration"),
        (pa.table({"a": [1]}), {"a": np.ones((1, 3))}, "given twice"),
        (pa.table({"a": [1]}), {"v": np.ones((2, 3))}, r"have the shape \[2, 3\]"),
    ],
)
def test_what_is_no_table_is_refused_before_anything_is_written(table, vectors, reason):
    engine = esplan.memory()
    index = engine.create_index("t")
    with pytest.raises(EsplanError, match=reason):
        load(engine, "t", table, **vectors)
    index.refresh()
    assert index.count() == 0
