import random
from statistics import mean

import pytest

from tests.executor.operators.indices import hits, index_of, matched, refusal, scores

MODES = {"avg": mean, "sum": sum, "max": max, "min": min}
NUMBER = {"type": "integer"}

_rng = random.Random(2)
ORDERS = [
    {
        "lines": [
            {"n": _rng.randint(1, 9), "parts": [{"n": _rng.randint(1, 9)} for _ in range(_rng.randrange(3))]}
            for _ in range(_rng.randrange(4))
        ]
    }
    for _ in range(60)
]
DELETED = 3
ANSWERS = {
    number: (_rng.randrange(7), _rng.randint(1, 9)) for number in range(6, 30)
}  # its question, its `n`


def big(field):
    """The values above 4, scoring as themselves."""
    query = {"range": {field: {"gt": 4}}}
    return {"function_score": {"query": query, "field_value_factor": {"field": field}}}


def nested(path, query, **options):
    return {"nested": {"path": path, "query": query, **options}}


@pytest.fixture(scope="module")
def orders():
    parts = {"type": "nested", "properties": {"n": NUMBER}}
    index = index_of({"lines": {"type": "nested", "properties": {"n": NUMBER, "parts": parts}}}, ORDERS)
    index.delete(str(DELETED), refresh=True)
    return index


def by_order(values_of, combine):
    found = {number: values_of(order) for number, order in enumerate(ORDERS) if number != DELETED}
    return pytest.approx({number: combine(values) for number, values in found.items() if values})


def big_ones(objects):
    return [item["n"] for item in objects if item["n"] > 4]


@pytest.mark.parametrize("mode", [*MODES, "none"])
def test_nested_score_modes(orders, mode):
    expected = by_order(lambda order: big_ones(order["lines"]), MODES.get(mode, lambda _: 0))
    assert scores(orders, nested("lines", big("lines.n"), score_mode=mode)) == expected


def test_two_levels_join_step_by_step_or_at_once(orders):
    inner = nested("lines.parts", big("lines.parts.n"), score_mode="sum")
    assert scores(orders, nested("lines", inner, score_mode="max")) == by_order(
        lambda order: [total for line in order["lines"] if (total := sum(big_ones(line["parts"])))], max
    )
    assert scores(orders, inner) == by_order(
        lambda order: [n for line in order["lines"] for n in big_ones(line["parts"])], sum
    )


def test_inner_hits_page_through_the_matching_objects(orders):
    inner = nested("lines.parts", {"match_all": {}}, inner_hits={"name": "parts"})
    query = {"bool": {"must": big("lines.n"), "filter": {"bool": {"should": [inner, {"match_all": {}}]}}}}
    for hit in hits(orders, nested("lines", query, inner_hits={"from": 1, "size": 1})):
        lines = ORDERS[int(hit["_id"])]["lines"]
        best = sorted((at for at, line in enumerate(lines) if line["n"] > 4), key=lambda at: -lines[at]["n"])
        shown = hit["inner_hits"]["lines"]["hits"]
        assert (shown["total"]["value"], shown["max_score"]) == (len(best), lines[best[0]]["n"])
        assert [line["_nested"]["offset"] for line in shown["hits"]] == best[1:2]
        for line in shown["hits"]:
            parts = line["inner_hits"]["parts"]["hits"]["hits"]
            assert [part["_source"] for part in parts] == lines[best[1]]["parts"]


def test_inner_hits_sort_and_name_their_queries(orders):
    query = nested("lines", {"range": {"lines.n": {"gt": 4, "_name": "big"}}}, inner_hits={"sort": "lines.n"})
    for hit in hits(orders, query):
        shown = hit["inner_hits"]["lines"]["hits"]["hits"]
        assert [(line["sort"], line["_score"], line["matched_queries"]) for line in shown] == [
            ([n], None, ["big"]) for n in sorted(big_ones(ORDERS[int(hit["_id"])]["lines"]))
        ]


def test_nested_refusals(orders):
    everything = {"match_all": {}}
    assert "failed to find nested object under path [x]" in refusal(orders, nested("x", everything))
    assert matched(orders, nested("x", everything, ignore_unmapped=True)) == set()
    assert "window is too large" in refusal(orders, nested("lines", everything, inner_hits={"size": 101}))
    twice = {"bool": {"should": [nested("lines", everything, inner_hits={})] * 2}}
    assert "already contains an entry for key [lines]" in refusal(orders, twice)


@pytest.fixture(scope="module")
def forum():
    questions = [{"n": number + 2, "link": "question"} for number in range(6)]
    answers = [
        {"n": n, "link": {"name": "answer", "parent": str(parent)}, "_routing": str(parent)}
        for parent, n in ANSWERS.values()
    ]
    link = {"type": "join", "relations": {"question": "answer"}}
    return index_of({"n": NUMBER, "link": link}, questions + answers, segments=3)


def big_answers(question):
    return {number: n for number, (parent, n) in ANSWERS.items() if parent == question and n > 4}


@pytest.mark.parametrize("mode", [*MODES, "none"])
@pytest.mark.parametrize(("least", "most"), [(1, 99), (2, 2)])
def test_has_child_joins_across_segments(forum, mode, least, most):
    options = {"score_mode": mode, "min_children": least, "max_children": most, "boost": 2}
    found = {question: big_answers(question).values() for question in range(6)}
    combine = MODES.get(mode, lambda _: 1)
    assert scores(forum, {"has_child": {"type": "answer", "query": big("n"), **options}}) == pytest.approx(
        {question: 2 * combine(values) for question, values in found.items() if least <= len(values) <= most}
    )


def test_has_parent_and_parent_id(forum):
    query = {"has_parent": {"parent_type": "question", "query": big("n"), "score": True}}
    assert scores(forum, query) == {number: q + 2 for number, (q, _) in ANSWERS.items() if 3 <= q < 6}
    children = {number for number, (parent, _) in ANSWERS.items() if parent == ANSWERS[6][0]}
    assert matched(forum, {"parent_id": {"type": "answer", "id": str(ANSWERS[6][0])}}) == children


def test_inner_hits_of_relatives(forum):
    def inner_ids(query, name):
        found = hits(forum, query)
        return {
            int(hit["_id"]): {int(h["_id"]) for h in hit["inner_hits"][name]["hits"]["hits"]} for hit in found
        }

    children = {"has_child": {"type": "answer", "query": big("n"), "inner_hits": {"size": 30}}}
    assert inner_ids(children, "answer") == {q: set(big_answers(q)) for q in range(6) if big_answers(q)}
    parents = {"has_parent": {"parent_type": "question", "query": {"match_all": {}}, "inner_hits": {}}}
    assert inner_ids(parents, "question") == {number: {q} for number, (q, _) in ANSWERS.items() if q < 6}
