"""Runtime fields, script fields, and the calls around stored scripts."""

from collections import Counter

import pytest

from esplan.engine import scripts
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import plain
from tests.executor.scripts.shop import DOCUMENTS, engine, scores, search

RUNTIME = {
    "doubled": {"type": "long", "script": "for (def size : doc['sizes']) { emit(size * 2) }"},
    "label": {"type": "keyword", "script": "emit(doc['color'].value + '-' + doc['doubled'].size())"},
    "cheap": {"type": "boolean", "script": "emit(doc['price'].value < 50)", "on_script_error": "continue"},
    "need": {"type": "keyword"},
    "loop": {"type": "long", "script": "emit(doc['loop'].value)"},
}


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ({"range": {"doubled": {"gte": 30}}}, lambda doc: any(size >= 15 for size in doc["sizes"])),
        ({"term": {"label": "red-2"}}, lambda doc: doc["color"] == "red" and len(doc["sizes"]) == 2),
        ({"term": {"cheap": True}}, lambda doc: doc.get("price", 50) < 50),
        ({"term": {"need": "2"}}, lambda doc: doc["need"] == 2),
        ({"prefix": {"label": "gr"}}, lambda doc: doc["color"] == "green"),
        ({"exists": {"field": "doubled"}}, lambda doc: doc["sizes"]),
    ],
)
def test_searching_a_runtime_field(query, wanted):
    assert scores(query, runtime_mappings=RUNTIME).keys() == {
        id for id, doc in enumerate(DOCUMENTS) if wanted(doc)
    }


def test_aggregating_a_runtime_field():
    response = search(size=0, runtime_mappings=RUNTIME, aggs={"a": {"terms": {"field": "label", "size": 99}}})
    found = {bucket["key"]: bucket["doc_count"] for bucket in response["aggregations"]["a"]["buckets"]}
    assert found == Counter(f"{doc['color']}-{len(doc['sizes'])}" for doc in DOCUMENTS)


def test_a_runtime_field_that_reads_itself_is_refused():
    with pytest.raises(EsplanError) as caught:
        scores({"exists": {"field": "loop"}}, runtime_mappings=RUNTIME)
    assert "loop -> loop" in str(caught.value.body())


def test_script_fields():
    fields = {
        "sum": {"script": "(doc['views'].value * 2) + doc['need'].value"},
        "tags": {"script": "params._source.tags"},
        "price": {"script": "doc['price'].value", "ignore_failure": True},
    }
    for hit in search(size=30, script_fields=fields)["hits"]["hits"]:
        doc = DOCUMENTS[int(hit["_id"])]
        assert hit["fields"]["sum"] == [doc["views"] * 2 + doc["need"]]
        assert hit["fields"].get("tags", []) == doc["tags"]
        assert hit["fields"].get("price") == ([doc["price"]] if "price" in doc else None)


def test_a_stored_script_scores_until_it_is_deleted():
    scripts.put_script(
        engine(), "times", {"script": {"lang": "painless", "source": "doc['need'].value * params.by"}}
    )
    query = {
        "script_score": {"query": {"ids": {"values": ["3"]}}, "script": {"id": "times", "params": {"by": 5}}}
    }
    assert scores(query) == {3: DOCUMENTS[3]["need"] * 5}
    scripts.delete_script(engine(), "times")
    assert scripts.get_script(engine(), "times") == {"_id": "times", "found": False}
    with pytest.raises(EsplanError):
        scores(query)


def test_a_stored_template_renders():
    scripts.put_script(
        engine(), "find", {"script": {"lang": "mustache", "source": {"query": {"term": {"color": "{{c}}"}}}}}
    )
    rendered = scripts.render_template(engine(), {"id": "find", "params": {"c": '"}}'}, "explain": True})
    assert rendered == {"query": {"term": {"color": '"}}'}}, "explain": True}


@pytest.mark.parametrize(
    ("context", "source", "result"),
    [
        ("painless_test", "1 / 4.0", "0.25"),
        ("filter", "doc['color'].value.length() <= 3", True),
        ("score", "doc['views'].value / 8.0", 0.5),
        ("keyword_field", "emit(doc['color'].value.toUpperCase())", ["RED"]),
        ("date_field", "emit(doc['views'].value)", ["1970-01-01T00:00:00.004Z"]),
    ],
)
def test_execute(context, source, result):
    setup = {"index": "books", "document": {"color": "red", "views": 4}}
    assert plain(
        scripts.execute(engine(), {"script": source, "context": context, "context_setup": setup})
    ) == {"result": result}


def test_a_runtime_field_is_not_worked_out_where_other_clauses_exclude():
    runtime = {
        "cost": {"type": "double", "script": "emit(doc['price'].value)"},
        "dear": {"type": "boolean", "script": "emit(doc['cost'].value > 50)"},
    }
    dear = {"term": {"dear": {"value": True, "boost": 2, "_name": "dear"}}}
    query = {"bool": {"must": dear, "filter": {"exists": {"field": "price"}}}}
    hits = search(query=query, runtime_mappings=runtime, explain=True)["hits"]["hits"]
    assert [int(hit["_id"]) for hit in hits] == [
        id for id, doc in enumerate(DOCUMENTS) if doc.get("price", 0) > 50
    ]
    assert {(hit["_score"], hit["_explanation"]["value"], *hit["matched_queries"]) for hit in hits} == {
        (2, 2, "dear")
    }
    with pytest.raises(EsplanError):
        scores(dear, runtime_mappings=runtime)


def test_highlighting_a_runtime_field():
    body = {"query": {"term": {"label": "red-2"}}, "highlight": {"fields": {"label": {}}}, "size": 2}
    hits = search(runtime_mappings=RUNTIME, **body)["hits"]["hits"]
    assert [hit["highlight"] for hit in hits] == [{"label": ["<em>red-2</em>"]}] * 2


@pytest.mark.parametrize(
    "use",
    [
        {"sort": [{"dear": "desc"}]},
        {
            "rescore": {
                "window_size": 400,
                "query": {
                    "rescore_query": {"function_score": {"field_value_factor": {"field": "dear"}}},
                    "query_weight": 0,
                },
            }
        },
    ],
    ids=["sort", "function"],
)
def test_a_runtime_field_never_runs_on_documents_that_the_query_leaves_out(use):
    fields = {"dear": {"type": "double", "script": "emit(doc['price'].value * 2)"}}
    hits = search(query={"exists": {"field": "price"}}, runtime_mappings=fields, size=5, **use)["hits"][
        "hits"
    ]
    prices = sorted((doc["price"] for doc in DOCUMENTS if "price" in doc), reverse=True)
    assert [hit["_source"]["price"] for hit in hits] == prices[:5]
