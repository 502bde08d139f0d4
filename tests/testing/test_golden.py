import json

import pytest
from elasticsearch import BadRequestError
from elasticsearch.dsl import Search
from syrupy.filters import props

import esplan
from esplan.testing.golden import notation
from esplan.testing.golden.differences import differences
from esplan.testing.golden.extension import GoldenExtension

RANKING = """
    import pytest

    def test_ranking(esplan_client, golden):
        for id, boost in enumerate({boosts}, 1):
            esplan_client.index(index="books", id=id, document={{"boost": boost}}, refresh=True)
        query = {{"function_score": {{"field_value_factor": {{"field": "boost"}}}}}}
        assert esplan_client.search(index="books", query=query, source=False, size=4) == golden

    @pytest.mark.parametrize("n", [1, 2])
    def test_other(golden, n):
        assert [n] == golden
        assert "text" == golden(name="named")
"""


def written(value, **filters):
    return GoldenExtension().serialize(value, **filters)


def files(project):
    return sorted(file.name for file in project.path.rglob("*.golden"))


def hits(*ids, score=1.0):
    return {"hits": {"hits": [{"_id": id, "_score": score} for id in ids]}}


def test_a_failure_reads_like_a_ranking(project):
    project.makepyfile(test_books=RANKING.format(boosts=[5.0, 4.0, 3.0, 2.0, 1.0]))
    project.runpytest("-k", "ranking").stdout.fnmatch_lines(["*To write it, run pytest --snapshot-update"])
    project.runpytest("--snapshot-update").assert_outcomes(passed=3)
    project.makepyfile(test_books=RANKING.format(boosts=[5.0001, 4.0, 3.0, 2.0, 1.0]))
    assert project.runpytest().ret == 0
    project.makepyfile(test_books=RANKING.format(boosts=[5.0, 2.5, 3.0, 2.0, 4.5]))
    project.runpytest().stdout.fnmatch_lines(
        [
            "*doc 4 dropped out; it was 4th",
            "*doc 5 came in 2nd",
            "*doc 2 fell from 2nd to 4th",
            "*doc 2, _score went from 4.0 to 2.5",
        ]
    )


@pytest.mark.parametrize("ini", ["", "esplan_golden_dir = golden"])
def test_an_update_deletes_only_stale_snapshots(project, ini):
    project.makeini(f"[pytest]\n{ini}")
    source = RANKING.format(boosts=[1.0])
    project.makepyfile(
        **{"tests/test_books": source, "tests/deep/test_books": source, "tests/test_more": source}
    )
    project.runpytest("--snapshot-update").assert_outcomes(passed=9)
    folder, kept = project.path / ("golden" if ini else "tests/golden") / "test_books", files(project)
    assert len(kept) == 15
    (folder / "by_hand.json").write_text("{}")
    for part in (["tests/test_books.py::test_ranking"], ["--ignore=tests/test_more.py"], ["-k", "ranking"]):
        assert project.runpytest("--snapshot-update", *part).ret == 0
        assert files(project) == kept
    (folder / "test_gone.golden").write_text("1\n")
    assert project.runpytest().ret == 1
    project.runpytest("--snapshot-update")
    assert files(project) == kept
    assert (folder / "by_hand.json").exists()


def test_xdist_writes_files_that_hold_as_windows_saves_them(project):
    project.makepyfile(test_books=RANKING.format(boosts=[2.0, 1.0]))
    assert project.runpytest_subprocess("--snapshot-update", "-n2").ret == 0
    assert len(files(project)) == 5
    for file in project.path.rglob("*.golden"):
        file.write_text(file.read_text(), encoding="utf-8-sig", newline="\r\n")
    project.runpytest().assert_outcomes(passed=3)


def test_timings_and_generated_ids_are_left_out(esplan_client):
    source = {"took": 3, "hits": 4, "score": 0.123456789, "time_in_millis": 5}
    id = esplan_client.index(index="runs", document=source, refresh=True)["_id"]
    responses = [
        esplan_client.search(index="runs", query={"ids": {"values": [id]}}, explain=True, profile=True),
        esplan_client.search(index="runs", scroll="1m"),
        esplan_client.msearch(index="runs", searches=[{}, {}]),
        esplan_client.open_point_in_time(index="runs", keep_alive="1m"),
        esplan_client.indices.get(index="runs"),
        esplan_client.delete_by_query(index="runs", query={"match_all": {}}),
    ]
    text = written(responses).replace(json.dumps(source), "SOURCE")
    assert text.count("SOURCE") == 3
    for volatile in (id, '"took": 0', '"took": 1', "_nanos", "_scroll_id", '"uuid"', "creation_date", '"id"'):
        assert volatile not in text


def test_a_key_of_the_users_is_kept():
    assert written({"took": 1, "uuid": "a", 3: 4}) == '{"took": 1, "uuid": "a", "3": 4}\n'
    assert written({"took": 1, "uuid": "a"}, exclude=props("uuid")) == '{"took": 1}\n'


def test_what_clients_and_the_library_return_is_readable(esplan_client, esplan_engine):
    esplan_client.index(index="books", id="1", document={"title": "fox"}, refresh=True)
    query, books = {"match": {"title": "fox"}}, esplan_engine.index("books")
    assert written(Search(using=esplan_client).query(query).execute()) == written(
        books.search({"query": query})
    )
    response = Search(using=esplan_client).query(query).execute()
    assert written(response.hits) == written(books.search({"query": query})["hits"]["hits"])
    assert "    0.287682 = weight(title:fox in 0)" in written(books.explain("1", query))
    assert written(plan := books.plan({"query": query})) == f"{plan}\n"
    assert written(esplan.validate({"mtch": {}})).startswith("error[")
    with pytest.raises(BadRequestError) as refusal:
        esplan_client.search(query={"mtch": {}})
    assert '"type": "parsing_exception"' in written(refusal.value)


@pytest.mark.parametrize("text", ["", "a", '"""', '  a\n\n"""\n"x": """\n    b', "{"])
def test_text_is_read_back_as_written(text):
    value = {"list": [notation.Text(text), '"""', "a\nb"], "text": notation.Text(text)}
    assert notation.read(notation.write(value)) == value


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (hits("a"), hits("a", score=1.00005), []),
        (hits("a"), hits("a", score=1.001), ["doc a, _score went from 1.0 to 1.001"]),
        (hits("a", "b"), hits("b", "a"), ["doc b rose from 2nd to 1st", "doc a fell from 1st to 2nd"]),
        ({"value": 1.7e12}, {"value": 1.7e12 + 1}, ["value went from 1700000000000.0 to 1700000000001.0"]),
        (
            {"_source": {"score": 1.0}},
            {"_source": {"score": 1.00001}},
            ["_source.score went from 1.0 to 1.00001"],
        ),
        ({"a": 1}, {"a": True, "b": 2}, ["a went from 1 to true", "b is new: 2"]),
        (
            {"tags": [{"key": "x", "doc_count": 2}]},
            {"tags": [{"key": "x", "doc_count": 3}]},
            ['tags: bucket "x", doc_count went from 2 to 3'],
        ),
        (notation.Text("1.0 = idf"), notation.Text("1.00001 = idf"), []),
        (
            notation.Text("1.0 = idf"),
            notation.Text("1.1 = idf"),
            ["the text changed:", "- 1.0 = idf", "+ 1.1 = idf"],
        ),
    ],
)
def test_differences(old, new, expected):
    assert differences(old, new, 1e-4) == expected
