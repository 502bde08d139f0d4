"""One kernel call over many segments gives what the segments give one by one, however unlike they are."""

from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from esplan.executor.core.atlas import atlas_of
from esplan.executor.core.layout import PLACE_RECORD
from tests.random_searches import Corpus, call

# Few letters and a long stem, so that terms often share their first eight bytes.
TERMS = st.builds(str.__add__, st.sampled_from(["", "a" * 7, "a" * 8]), st.text("\0aé\U0001f600", max_size=3))


def with_segments(*segments):
    corpus = Corpus(Random(0), [])
    for number, documents in enumerate(segments):
        for at, document in enumerate(documents):
            call(corpus.engine, "PUT", f"/test/_doc/{number}-{at}", document)
        call(corpus.engine, "POST", "/test/_refresh")
    return corpus


@given(st.lists(st.lists(TERMS, max_size=12), max_size=3), st.lists(TERMS, max_size=8))
@settings(max_examples=40)
def test_a_term_is_found_in_just_the_segments_that_hold_it(segments, others):
    corpus = with_segments(*[[{"tag": terms}] for terms in segments])
    field = atlas_of(corpus.engine.indices["test"].shards[0].snapshot()).field("tag")
    for term in {*others, *(term for terms in segments for term in terms)}:
        doc_freq, records = field.places(term)
        places = np.frombuffer(records, PLACE_RECORD)
        assert places["count"].tolist() == [term in terms for terms in segments]
        assert doc_freq == places["count"].sum()
        for place, terms in zip(places, segments, strict=True):
            assert term not in terms or sorted(set(terms))[place["ordinal"]] == term


SINGLE, OUTSIDE, ABSENT = [{"n": 5}, {"n": 50}], [{"n": 99}], [{"tag": "red"}]


@pytest.mark.parametrize("last", [[{"n": 7}], [{"n": [7, 70]}]])
def test_a_range_over_columns_of_different_shapes(last):
    corpus = with_segments(ABSENT, SINGLE, OUTSIDE, last)
    hits = corpus.search(query={"range": {"n": {"lt": 10}}})["hits"]["hits"]
    assert [hit["_id"] for hit in hits] == ["1-0", "3-0"]


def test_a_phrase_in_a_field_that_some_segments_lack():
    corpus = with_segments(ABSENT, [{"body": "w1 w0"}, {"body": "w0 w1"}], ABSENT, [{"body": "w0 w1"}])
    hits = corpus.search(query={"match_phrase": {"body": "w0 w1"}})["hits"]["hits"]
    assert [hit["_id"] for hit in hits] == ["1-1", "3-0"]
