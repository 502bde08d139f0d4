import pytest

import esplan
from esplan.runtime.errors import EsplanError

RATINGS = [{"_index": "e", "_id": "1", "rating": 2}, {"_index": "e", "_id": "9", "rating": 3}]
RATED = {"id": "q", "request": {"query": {"match": {"t": "a"}}}, "ratings": RATINGS}


@pytest.fixture(scope="module")
def evaluate():
    with esplan.memory() as engine:
        documents = [{"_id": n, "t": text} for n, text in enumerate(["a b", "a", "a c d"], 1)]
        engine.create_index("e").bulk(documents, refresh=True)
        yield lambda metric, *requests, **rest: engine.request(
            "POST", "/e/_rank_eval", {"requests": requests, "metric": metric} | rest
        )


@pytest.mark.parametrize(
    ("name", "options", "score", "figures"),
    [
        ("precision", {}, 1 / 3, {"relevant_docs_retrieved": 1, "docs_retrieved": 3}),
        ("precision", {"ignore_unlabeled": True}, 1, {"relevant_docs_retrieved": 1, "docs_retrieved": 1}),
        ("recall", {"k": 2}, 0.5, {"relevant_docs_retrieved": 1, "relevant_docs": 2}),
        ("mean_reciprocal_rank", {}, 0.5, {"first_relevant": 2}),
        ("mean_reciprocal_rank", {"relevant_rating_threshold": 3}, 0, {"first_relevant": -1}),
        ("dcg", {"unknown_doc_rating": 1}, 3.392789, {"dcg": 3.392789, "unrated_docs": 2}),
        (
            "dcg",
            {"normalize": True},
            0.2128454,
            {"dcg": 1.892789, "ideal_dcg": 8.892789, "normalized_dcg": 0.2128454, "unrated_docs": 2},
        ),
        ("expected_reciprocal_rank", {"maximum_relevance": 3}, 0.1875, {"unrated_docs": 2}),
    ],
)
def test_metrics(evaluate, name, options, score, figures):
    response = evaluate({name: options}, RATED)
    assert response["metric_score"] == pytest.approx(score)
    assert response["details"]["q"]["metric_details"][name] == pytest.approx(figures)


def test_templates_summaries_and_failures(evaluate):
    template = {"id": "m", "template": {"source": {"query": {"match": {"t": "{{word}}"}}}}}
    templated = {
        "id": "t",
        "template_id": "m",
        "params": {"word": "b"},
        "ratings": RATINGS,
        "summary_fields": ["t"],
    }
    bad = {"id": "bad", "request": {"sort": "t"}, "ratings": []}
    response = evaluate({"precision": {}}, RATED, templated, bad, templates=[template])
    assert response["metric_score"] == pytest.approx(2 / 3)
    assert response["details"]["q"]["unrated_docs"] == [{"_index": "e", "_id": id} for id in "23"]
    assert response["details"]["t"]["hits"][0]["hit"]["_source"] == {"t": "a b"}
    assert response["failures"]["bad"]["error"]["type"] == "search_phase_execution_exception"


@pytest.mark.parametrize(
    "change",
    [{"ratings": RATINGS * 2}, {"template_id": "m"}, {"request": {"explain": True}}, {"request": {"x": 1}}],
)
def test_a_faulty_request_is_refused(evaluate, change):
    with pytest.raises(EsplanError, match=r"duplicate|Ambiguous|should not use explain|Unknown key"):
        evaluate({"recall": {}}, RATED | change)
