from functools import partial

import duckdb
import pytest

from esplan.backends.base import Refusal, search
from esplan.backends.sql import Table, backend, connect, to_sql
from esplan.runtime.clock import Clock
from esplan.runtime.errors import EsplanError
from esplan.schema.mapping import Mapping
from esplan.testing.backend_kit import ARRAYS, check_backend
from esplan.testing.random_requests import MAPPINGS, NOW, Sampler, document_id
from tests.backends.databases import SQL_FAMILIES, dialect_of, execute, kit_table, table_url


def ids(response):
    return [hit["_id"] for hit in response["hits"]["hits"]]


def table(url, columns, rows, properties=None, options=""):
    execute(
        url, "DROP TABLE IF EXISTS t CASCADE", f"CREATE TABLE t ({columns})", f"INSERT INTO t VALUES {rows}"
    )
    return connect(table_url(url, "t", options), properties and Mapping.parse({"properties": properties}))


def test_random_requests_get_the_executors_answers(database):
    report = check_backend(partial(kit_table, database), families=SQL_FAMILIES, requests=60, documents=60)
    assert report.agreed == 60, report


def test_statements_with_literals_find_what_the_backend_finds(database):
    sampler, mapping, clock = Sampler(1, SQL_FAMILIES), Mapping.parse(MAPPINGS), Clock(NOW)
    assumed = Table.assumed("things", mapping, arrays=ARRAYS, id="_id")
    requests = [sampler.request() | {"size": 5} for _ in range(15)]
    with kit_table(database, mapping, {document_id(n): sampler.document() for n in range(40)}) as things:
        expected = [ids(search(things, request, clock=clock)) for request in requests]
    for request, hits in zip(requests, expected, strict=True):
        first, *others = to_sql(request, assumed, dialect_of(database), inline=True, clock=clock)
        rows = execute(database, *(each.sql for each in others), f"SELECT _id FROM ({first.sql}) AS page")
        assert [id for (id,) in rows] == hits


def test_tracked_scores_have_a_maximum_even_past_the_last_hit(database):
    with table(database, "n INTEGER", "(1), (2)") as things:
        hits = search(things, {"sort": "n", "search_after": [2], "track_scores": True})["hits"]
    assert (hits["hits"], hits["max_score"]) == ([], 1.0)


def test_required_and_optional_scores_are_rounded_apart(database):
    big, *ones = (
        {"constant_score": {"filter": {"range": {"n": {"gt": -at}}}, "boost": boost}}
        for at, boost in enumerate([2**24, 1, 1])
    )
    with table(database, "n INTEGER", "(1)") as things:
        hits = search(things, {"query": {"bool": {"must": [big, ones[0]], "should": ones[1]}}})["hits"]
    assert hits["max_score"] == 2**24


def test_names_are_quoted_and_values_are_bound(database):
    column, value = 'a"; DROP {0} %s $1 \\', "'); DROP TABLE t; -- %s $1 \\"
    execute(
        database,
        """CREATE TABLE "Odd ""one"" table" (id int, "a""; DROP {0} %s $1 \\" text)""",
        ("""INSERT INTO "Odd ""one"" table" VALUES (1, $1), (2, 'x')""", [value]),
    )
    request = {"query": {"term": {column: value}}, "aggs": {"'": {"terms": {"field": column}}}}
    with connect(table_url(database, 'Odd "one" table')) as odd:
        response = search(odd, request)
    assert response["hits"]["hits"][0]["_source"] == {"id": 1, column: value}
    assert response["aggregations"]["'"]["buckets"] == [{"key": value, "doc_count": 1}]
    bound, inline = (
        to_sql(request, odd.table, dialect_of(database), inline=each)[0] for each in (False, True)
    )
    assert "DROP TABLE" not in bound.sql and value in bound.parameters
    assert [row[0] for row in execute(database, inline.sql)] == [1]


def test_the_mapping_is_read_from_the_columns(database):
    columns = (
        "id smallint, name varchar(9), tags text[], f real, d float8, n numeric(5, 2), day date, extra json"
    )
    with table(
        database, columns, """(7, 'x', ARRAY['a'], 0.1, 0.1, 1.5, '1969-12-31', '{"a": 1}')"""
    ) as found:
        types = {name: field.type for name, field in found.mapping.fields.items()}
        (hit,) = search(found, {"query": {"term": {"day": "1969-12-31"}}, "fields": ["f", "_id"]})["hits"][
            "hits"
        ]
    assert list(map(types.get, ["id", "name", "tags", "f", "d", "n", "day", "extra"])) == [
        *("integer", "keyword", "keyword", "float", "double", "double", "date", None)
    ]
    assert hit["fields"] == {"f": [0.1], "_id": ["7"]}
    assert hit["_source"] == {"id": 7, "name": "x", "tags": ["a"], "f": 0.1, "d": 0.1, "n": 1.5} | {
        "day": "1969-12-31T00:00:00.000Z",
        "extra": {"a": 1},
    }


def test_a_given_mapping_hides_other_columns_and_may_have_multi_fields(database):
    title = {"type": "text", "fields": {"raw": {"type": "keyword", "ignore_above": 3}}}
    rows = "(1, 'abc', 's'), (2, 'abcd', 's'), (3, '😀😀', 's')"
    with table(database, "isbn int, title text, secret text", rows, {"title": title}, "&id=isbn") as books:
        response = search(books, {"query": {"exists": {"field": "title.raw"}}})
    assert [(hit["_id"], hit["_source"]) for hit in response["hits"]["hits"]] == [("1", {"title": "abc"})]


def test_nan_is_a_missing_value_and_rows_without_ids_have_addresses(database):
    with table(database, "x float8", "(1), ('NaN'), (3)") as numbers:
        response = search(
            numbers, {"aggs": {"x": {"stats": {"field": "x"}}, "none": {"missing": {"field": "x"}}}}
        )
        above = search(numbers, {"query": {"range": {"x": {"gt": 2}}}})
        again = search(numbers, {"query": {"ids": {"values": ids(above)}}})
    assert (response["aggregations"]["x"]["avg"], response["aggregations"]["none"]["doc_count"]) == (2, 1)
    assert len(set(ids(response))) == 3
    assert [hit["_source"] for hit in again["hits"]["hits"]] == [{"x": 3}]


def test_microseconds_round_down_to_milliseconds(database):
    rows = "(1, '1969-12-31 23:59:59.9996'), (2, '1970-01-01 00:00:00.0009')"
    with table(database, "id int, made timestamp", rows) as times:
        assert ids(search(times, {"query": {"range": {"made": {"gte": -1, "lte": -1}}}})) == ["1"]
        assert [hit["sort"] for hit in search(times, {"sort": "made"})["hits"]["hits"]] == [[-1], [0]]


def test_pipelines_and_empty_buckets_come_from_the_reduce_phase(database):
    subs = {"n": {"sum": {"field": "id"}}, "so_far": {"cumulative_sum": {"buckets_path": "n"}}}
    request = {
        "aggs": {"months": {"date_histogram": {"field": "day", "calendar_interval": "month"}, "aggs": subs}}
    }
    with table(database, "id int, day date", "(1, '2024-01-31'), (2, '2024-03-01')") as days:
        buckets = search(days, request)["aggregations"]["months"]["buckets"]
    assert [(each["doc_count"], each["so_far"]["value"]) for each in buckets] == [(1, 1), (0, 1), (1, 3)]


def test_limits_are_refusals(database, monkeypatch):
    zoned = {"field": "day", "calendar_interval": "day", "time_zone": "Europe/Berlin", "min_doc_count": 1}
    with table(database, "id int, day date", "(1, '2024-01-31'), (2, '9999-07-01')") as days:
        with pytest.raises(Refusal, match=r"until 2099.*at \[aggs.days\]"):
            search(days, {"aggs": {"days": {"date_histogram": zoned}}})
        monkeypatch.setattr(backend, "MAX_GROUPS", 1)
        with pytest.raises(EsplanError, match=r"the aggregation n has more than \[1\] groups"):
            search(days, {"aggs": {"n": {"histogram": {"field": "id", "interval": 1}}}})


@pytest.mark.parametrize(
    ("properties", "reason"),
    [
        ({"absent": {"type": "keyword"}}, "no such column"),
        ({"name": {"type": "long"}}, r"the \[long\] field \[name\] cannot read a column"),
    ],
)
def test_a_mapping_that_does_not_fit_is_refused(database, properties, reason):
    with pytest.raises(EsplanError, match=reason):
        table(database, "name text", "('x')", properties)


def test_the_connection_cannot_write(database):
    with table(database, "id int", "(1)") as found:
        with pytest.raises(EsplanError, match="read-only"), found._database.snapshot() as run:
            run("DELETE FROM t", ())
        assert ids(search(found, {})) == ["1"]


def test_a_parquet_file_with_structs(tmp_path):
    path = tmp_path / "Book's.parquet"
    rows = "SELECT {'name': 'n' || i, 'born': [i]} AS author, CAST('2024-01-01' AS TIMESTAMP_NS) AS made"
    duckdb.sql(f"{rows} FROM range(3) AS r(i)").write_parquet(str(path))
    with connect(str(path)) as books:
        (hit,) = search(books, {"query": {"term": {"author.born": 2}}, "sort": "made"})["hits"]["hits"]
    assert (hit["_index"], hit["_id"], hit["sort"]) == ("book's", "2", [1_704_067_200_000])
    assert hit["_source"] == {"author": {"name": "n2", "born": [2]}, "made": "2024-01-01T00:00:00.000Z"}


def test_faulty_urls(tmp_path):
    path, text = str(tmp_path / "two.duckdb"), tmp_path / "notes.parquet"
    execute(path, "CREATE TABLE a (x int)", "CREATE VIEW b AS SELECT 1 AS x")
    text.write_text("not Parquet")
    faults = {
        path: r"the tables \[a, b\]",
        f"{path}?table=c": "does not exist",
        f"{path}?table=b": "nothing to serve as their ids",
        f"{path}?table=a&id=y": r"no column \[y\]",
        f"{path}?tabel=a": r"but not \[tabel\]",
        f"{path}x": "there is no file",
        str(text): "the database answered",
    }
    for url, reason in faults.items():
        with pytest.raises(EsplanError, match=reason):
            connect(url)


@pytest.mark.parametrize(
    ("body", "node", "at"),
    [
        (
            {"query": {"bool": {"filter": [{"term": {"open": True}}, {"match": {"title": "fox"}}]}}},
            "Term",
            "query.bool.filter.1.match",
        ),
        ({"query": {"match_phrase": {"body": "the red fox"}}}, "Phrase", "query.match_phrase"),
        ({"post_filter": {"regexp": {"kind": "a.*"}}}, "Regexp", "post_filter.regexp"),
        (
            {"query": {"prefix": {"kind": {"value": "a", "rewrite": "top_terms_2"}}}},
            "Prefix",
            "query.prefix.kind",
        ),
        ({"aggs": {"a": {"filter": {"fuzzy": {"kind": "a"}}}}}, "Fuzzy", "aggs.a.filter.fuzzy"),
        (
            {
                "aggs": {
                    "a": {"missing": {"field": "kind"}, "aggs": {"b": {"percentiles": {"field": "count"}}}}
                }
            },
            "percentiles",
            "aggs.a.aggs.b",
        ),
        ({"aggs": {"a": {"sum": {"script": "1"}}}}, "script", "aggs.a"),
        ({"sort": ["kind", {"sizes": {"mode": "median"}}]}, "ByField", "sort.1"),
        ({"collapse": {"field": "kind"}}, "collapse", "collapse"),
        ({"query": {"terms": {"kind": {"index": "i", "id": "1", "path": "p"}}}}, "look up", "query.terms"),
    ],
)
def test_a_refusal_names_the_node_and_its_path(body, node, at):
    with pytest.raises(Refusal, match=node) as refusal:
        to_sql(body, Table.assumed("t", Mapping.parse(MAPPINGS), arrays=ARRAYS), "duckdb")
    assert ".".join(map(str, refusal.value.at)).startswith(at)


def test_a_bool_may_have_more_clauses_than_an_expression_has_levels(database):
    should = [{"term": {"id": number}} for number in range(1100)]
    with table(database, "id int", "(7), (2000)") as numbers:
        assert ids(search(numbers, {"query": {"bool": {"should": should}}})) == ["7"]
