import itertools
import random

import pytest

from tests.executor.operators.indices import index_of, matched, refusal, scores

_rng = random.Random(5)
TEXTS = [_rng.choices("abcd", k=_rng.randint(1, 9)) for _ in range(40)] + [list("dabcabc")]
PROPERTIES = {"t": {"type": "text"}, "u": {"type": "text"}, "k": {"type": "keyword"}}


@pytest.fixture(scope="module")
def index():
    return index_of(PROPERTIES, [{"t": " ".join(text), "u": " ".join(reversed(text))} for text in TEXTS])


def placements(text, words, ordered):
    choices = itertools.product(*([at for at, own in enumerate(text) if own == word] for word in words))
    return [chosen for chosen in choices if not ordered or list(chosen) == sorted(chosen)]


def minimal_intervals(text, words, ordered):
    found = {(min(chosen), max(chosen)) for chosen in placements(text, words, ordered)}
    return [a for a in found if not any(b != a and a[0] <= b[0] and b[1] <= a[1] for b in found)]


def interval_scores(intervals_of, extent):
    freqs = (sum(1 / (end - start + 2 - extent) for start, end in intervals_of(text)) for text in TEXTS)
    return pytest.approx({number: freq / (freq + 1) for number, freq in enumerate(freqs) if freq})


@pytest.mark.parametrize("words", ["ab", "cab", "dcba"])
@pytest.mark.parametrize("ordered", [True, False])
@pytest.mark.parametrize("max_gaps", [-1, 0, 2])
def test_intervals_score_by_their_minimal_intervals(index, words, ordered, max_gaps):
    def kept(text):
        found = minimal_intervals(text, words, ordered)
        return [
            (start, end) for start, end in found if max_gaps < 0 or end - start + 1 - len(words) <= max_gaps
        ]

    rule = {"match": {"query": " ".join(words), "ordered": ordered, "max_gaps": max_gaps}}
    assert scores(index, {"intervals": {"t": rule}}) == interval_scores(kept, len(words))


RELATIONS = {
    "containing": lambda own, others: any(own[0] <= start and end <= own[1] for start, end in others),
    "contained_by": lambda own, others: any(start <= own[0] and own[1] <= end for start, end in others),
    "overlapping": lambda own, others: any(start <= own[1] and own[0] <= end for start, end in others),
    "not_overlapping": lambda own, others: all(start > own[1] or own[0] > end for start, end in others),
    "before": lambda own, others: any(own[1] < start for start, _ in others),
    "after": lambda own, others: any(end < own[0] for _, end in others),
}


@pytest.mark.parametrize("relation", RELATIONS)
def test_interval_filters(index, relation):
    def kept(text):
        others = minimal_intervals(text, "cd", False)
        return [own for own in minimal_intervals(text, "ab", False) if RELATIONS[relation](own, others)]

    rule = {"match": {"query": "a b", "filter": {relation: {"match": {"query": "c d"}}}}}
    assert scores(index, {"intervals": {"t": rule}}) == interval_scores(kept, 2)


def test_a_script_filters_intervals(index):
    script = {"source": "interval.start > params.after && interval.gaps == 1", "params": {"after": 0}}
    rule = {"match": {"query": "a b", "ordered": True, "filter": {"script": script}}}
    assert scores(index, {"intervals": {"t": rule}}) == interval_scores(
        lambda text: [(a, b) for a, b in minimal_intervals(text, "ab", True) if a > 0 and b - a == 2], 2
    )


def test_a_word_named_twice_must_occur_twice(index):
    expected = {number for number, text in enumerate(TEXTS) if text.count("a") > 1}
    assert matched(index, {"intervals": {"t": {"match": {"query": "a a"}}}}) == expected


def test_a_short_alternative_does_not_hide_a_longer_one():
    index = index_of(PROPERTIES, [{"t": "the big bad wolf"}, {"t": "the big old wolf"}])
    size = {"any_of": {"intervals": [{"match": {"query": text}} for text in ("big", "big bad")]}}
    parts = [{"match": {"query": "the"}}, size, {"prefix": {"prefix": "wo"}}]
    rule = {"all_of": {"intervals": parts, "ordered": True, "max_gaps": 0}}
    assert matched(index, {"intervals": {"t": rule}}) == {0}


def term(word, field="t"):
    return {"span_term": {field: word}}


def near(*clauses, **options):
    return {"span_near": {"clauses": list(clauses), **options}}


def having(test):
    return {number for number, text in enumerate(TEXTS) if test("".join(text))}


@pytest.mark.parametrize("words", ["ab", "cab"])
@pytest.mark.parametrize("in_order", [True, False])
@pytest.mark.parametrize("slop", [0, 2])
def test_span_near(index, words, in_order, slop):
    assert matched(index, near(*map(term, words), slop=slop, in_order=in_order)) == having(
        lambda text: any(
            max(at) - min(at) + 1 - len(words) <= slop for at in placements(text, words, in_order)
        )
    )


def test_exact_spans_score_as_terms_and_phrases_do(index):
    assert scores(index, term("a")) == scores(index, {"term": {"t": "a"}})
    nested = near(near(term("a"), term("b")), term("c"))
    assert scores(index, nested) == scores(index, {"match_phrase": {"t": "a b c"}}) != {}


def test_the_width_of_a_clause_is_no_part_of_the_slop_around_it(index):
    query = near(near(term("a"), term("b"), in_order=False), term("c"))
    assert matched(index, query) == having(lambda text: "abc" in text or "bac" in text)


@pytest.mark.parametrize(
    ("query", "test"),
    [
        ({"span_first": {"match": term("a"), "end": 2}}, lambda text: "a" in text[:2]),
        ({"span_or": {"clauses": [term("a"), term("b")]}}, lambda text: "a" in text or "b" in text),
        (
            {"span_not": {"include": term("a"), "exclude": term("b"), "post": 1}},
            lambda text: text.count("a") > text.count("ab"),
        ),
        (
            near(term("a"), {"span_gap": {"t": 1}}, term("b")),
            lambda text: ("a", "b") in zip(text, text[2:], strict=False),
        ),
        (
            {"span_containing": {"big": near(term("a"), term("b"), slop=1), "little": term("c")}},
            lambda text: "acb" in text,
        ),
        (
            {"span_within": {"big": near(term("a"), term("b"), slop=1), "little": term("d")}},
            lambda text: "adb" in text,
        ),
        (
            near(term("a"), {"span_multi": {"match": {"regexp": {"t": "[bc]"}}}}),
            lambda text: "ab" in text or "ac" in text,
        ),
        (
            near(term("a"), {"span_field_masking": {"query": term("b", "u"), "field": "t"}}),
            lambda text: ("a", "b") in zip(text, text[::-1][1:], strict=False),
        ),
    ],
)
def test_other_spans(index, query, test):
    assert set(scores(index, query)) == having(test) != set()


def test_refusals(index):
    assert "must have same field" in refusal(index, near(term("a"), term("b", "u")))
    assert "without position data" in refusal(index, term("a", "k"))
    assert "only use interval queries on text" in refusal(
        index, {"intervals": {"k": {"match": {"query": "a"}}}}
    )
