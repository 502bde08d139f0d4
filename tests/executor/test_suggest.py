"""The suggesters, through whole searches."""

from random import Random

import pytest

from esplan.executor.suggest.edits import EditRows
from tests.executor.small_index import refused, searchable

TWO_SHARDS = {"number_of_shards": 2}
BANDS = [
    {"name": {"input": ["Nirvana", "Nevermind"], "weight": 30}},
    {"name": {"input": "Nine Inch Nails", "weight": 20}},
    {"name": "Nirvana"},
    {"name": {"input": "The Beatles", "weight": 5}},
]


def options(search, *keys, **suggestion):
    (entry,) = search({"suggest": {"one": suggestion}})["suggest"]["one"]
    return [tuple(option[key] for key in keys) for option in entry["options"]]


def completions(documents=BANDS, mapping=None, prefix=None, regex=None, **completion):
    search = searchable({"name": {"type": "completion", **(mapping or {})}}, documents, TWO_SHARDS)
    text = {"regex": regex} if regex else {"prefix": prefix}
    return options(search, "text", "_score", **text, completion={"field": "name", **completion})


@pytest.mark.parametrize(
    ("word", "term", "expected"),
    [
        ("serch", {}, [("search", 0.8, 2), ("starch", 0.6, 3)]),
        ("serch", {"sort": "frequency"}, [("starch", 0.6, 3), ("search", 0.8, 2)]),
        ("serch", {"max_edits": 1}, [("search", 0.8, 2)]),
        ("serch", {"prefix_length": 0, "size": 1, "accuracy": 0.7}, [("search", 0.8, 2)]),
        ("serch", {"min_word_length": 6}, []),
        ("perch", {"prefix_length": 0}, []),
    ],
)
def test_corrections(word, term, expected):
    documents = [{"body": "search starch"}, {"body": "search starch"}, {"body": "starch perch"}]
    search = searchable({"body": {"type": "text"}}, documents)
    assert options(search, "text", "score", "freq", text=word, term={"field": "body", **term}) == expected


def test_frequencies_add_up_over_shards_and_each_word_has_its_entry():
    search = searchable({"body": {"type": "text"}}, [{"body": "search"}] * 6, TWO_SHARDS)
    response = search({"suggest": {"text": "😀 Serch", "one": {"term": {"field": "body"}}}})
    assert response["suggest"]["one"][1] == {
        "text": "serch",
        "offset": 3,
        "length": 5,
        "options": [{"text": "search", "score": 0.8, "freq": 6}],
    }


def test_completions_come_by_weight_and_once_for_a_document():
    assert completions(prefix="N") == [("Nevermind", 30), ("Nine Inch Nails", 20), ("Nirvana", 1)]
    assert completions(prefix="nir", skip_duplicates=True) == [("Nirvana", 30)]
    assert completions(regex="n[ia]n") == [("Nine Inch Nails", 20)]


def test_separators_and_removed_words():
    assert completions(prefix="ninei") == []
    assert completions(mapping={"preserve_separators": False}, prefix="ninei") == [("Nine Inch Nails", 20)]
    assert completions(mapping={"analyzer": "stop"}, prefix="b") == []
    closed_up = {"analyzer": "stop", "preserve_position_increments": False}
    assert completions(mapping=closed_up, prefix="b") == [("The Beatles", 5)]


def test_a_fuzzy_completion_scores_by_the_prefix_that_was_right():
    assert completions(prefix="nirw", fuzzy=True) == [("Nirvana", 90), ("Nirvana", 3)]


def test_fuzzy_completions_are_the_inputs_with_a_near_prefix():
    random = Random(1)
    words = sorted({"".join(random.choices("abé", k=5)) for _ in range(40)})
    search = searchable({"name": {"type": "completion"}}, [{"name": word} for word in words])
    fuzzy = {"field": "name", "size": 99, "fuzzy": {"prefix_length": 0, "unicode_aware": True}}
    for prefix in ("abab", "éba", "bbééa"):
        rows = EditRows.start(prefix, swaps=True)
        near = [word for word in words if any(rows.after(word[:n]).distance <= 1 for n in range(6))]
        assert sorted(text for (text,) in options(search, "text", prefix=prefix, completion=fuzzy)) == near


def test_contexts_filter_and_boost():
    mapping = {"contexts": [{"name": "kind", "type": "category", "path": "kind"}]}
    places = [{"name": f"tim {kind}", "kind": kind} for kind in ("cafe", "bar", "shop")]
    wanted = {"kind": ["cafe", {"context": "b", "prefix": True, "boost": 2}]}
    assert completions(places, mapping, "tim", contexts=wanted) == [("tim bar", 2), ("tim cafe", 1)]
    with refused("Missing mandatory contexts"):
        completions(places, mapping, "tim")


def test_refusals():
    search = searchable({"body": {"type": "text"}}, [])
    with refused("is not a completion suggest field"):
        options(search, prefix="a", completion={"field": "body"})
    with refused("esplan does not support it"):
        options(search, text="a", phrase={"field": "body"})
