import json

import duckdb
import pytest

from tests.cli.commands import esplan

MAPPING = {"properties": {"id": {"type": "long"}, "tags": {"type": "keyword"}, "title": {"type": "text"}}}


@pytest.fixture
def command(tmp_path):
    (tmp_path / "mapping.json").write_text(json.dumps(MAPPING))
    return f"sql - --mapping {tmp_path / 'mapping.json'} --table books"


def test_what_it_prints_runs_as_it_stands(command):
    database = duckdb.connect()
    database.sql(
        "CREATE TABLE books AS FROM (VALUES (1, ['a', 'b']), (2, ['it''s']), (3, NULL)) AS v(id, tags)"
    )
    request = {"query": {"bool": {"must_not": {"term": {"tags": "it's"}}}}}
    assert [row[0] for row in database.sql(esplan(f"{command} --array tags", request).out).fetchall()] == [
        1,
        3,
    ]
    request |= {"aggs": {"x\nDROP TABLE books;": {"terms": {"field": "tags"}}}}
    printed = esplan(f"{command} --array tags", request).out
    assert [row[:2] for row in database.sql(printed).fetchall()] == [("a", 1), ("b", 1)]


def test_a_refusal_points_at_the_clause(command):
    ran = esplan(f"{command} --dialect postgres", {"query": {"match": {"title": "fox"}}})
    assert (ran.status, ran.out) == (1, "")
    assert "[title] is analysed text" in ran.err


def test_an_unknown_array_is_the_commands_fault(command):
    assert esplan(f"{command} --array tag", {}).status == 2
