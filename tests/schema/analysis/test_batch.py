"""The batch call and the other quick paths, against the chain that goes token by token."""

from random import Random

import numpy as np
import pytest

from esplan.schema.analysis import Analysis
from esplan.schema.analysis.batch import analyze_batch
from esplan.schema.analysis.words import number_words_in_kernels

ANALYSIS = Analysis(
    {
        "tokenizer": {"short": {"type": "standard", "max_token_length": 3}},
        "filter": {"edge": {"type": "edge_ngram", "min_gram": 2, "max_gram": 4}},
        "analyzer": {
            "short": {"tokenizer": "short", "filter": ["lowercase"]},
            "ahead": {"tokenizer": "standard", "filter": ["lowercase", "asciifolding", "stop", "edge"]},
            "pairs": {"tokenizer": "whitespace", "filter": ["stop", "shingle"]},
        },
    }
)
NAMES = ["standard", "short", "english", "whitespace", "simple", "keyword", "ahead", "pairs"]
ASCII = [*"aB19.,:;' \n-", " ", " the ", "Running", "interoperability", "interoperabilitx", "x" * 130]
UNICODE = [*ASCII, *"_éÉİΣ路カ한ก😀𠮷𐐀\u0301\u200d", "👍🏽"]


def texts(seed, count):
    random = Random(seed)
    pieces = (random.choices(random.choice([ASCII, UNICODE]), k=random.randrange(9)) for _ in range(count))
    return list(map("".join, pieces))


@pytest.mark.parametrize("name", NAMES)
def test_batch_gives_each_rows_tokens(name):
    analyzer, values = ANALYSIS.analyzer(name), texts(1, 150)
    rows = np.sort(np.random.default_rng(1).integers(100, size=len(values))).astype(np.int32)
    batch = analyze_batch(analyzer, values, rows, 7)
    terms = batch.vocabulary.strings()
    assert batch.rows.tolist() == sorted(set(rows.tolist()))
    assert set(batch.term_ids.tolist()) == set(range(len(terms)))
    for i, row in enumerate(batch.rows):
        expected = analyzer.tokens_of_values([values[at] for at in np.flatnonzero(rows == row)], 7)
        found = [(terms[batch.term_ids[at]], batch.positions[at]) for at in range(*batch.starts[i : i + 2])]
        assert found == [(token.term, token.position) for token in expected]
        assert batch.lengths[i] == len({token.position for token in expected})


@pytest.mark.parametrize("values", [[], [""], ["...", ""]])
def test_batch_without_tokens(values):
    batch = analyze_batch(ANALYSIS.analyzer("ahead"), values, np.arange(len(values), dtype=np.int32))
    assert (batch.vocabulary.strings(), batch.lengths.tolist()) == ([], [0] * len(values))


@pytest.mark.parametrize("name", ["standard", "short"])
@pytest.mark.parametrize("left_out", ["", "İ"])
def test_kernels_find_the_same_words_in_bytes(name, left_out):
    analyzer, values = ANALYSIS.analyzer(name), [text.replace(left_out, "") for text in texts(2, 80)]
    vocabulary, ids, counts = number_words_in_kernels(analyzer.scanner, values, lowered=True)
    words, expected = vocabulary.strings(), [[t.term for t in analyzer.tokens(text)] for text in values]
    assert [words[i] for i in ids] == [term for terms in expected for term in terms]
    assert counts.tolist() == list(map(len, expected))


@pytest.mark.parametrize("name", NAMES)
def test_shortcuts_agree_with_the_chain(name):
    analyzer = ANALYSIS.analyzer(name)
    for text in texts(3, 400):
        tokens = analyzer.tokens(text)
        assert analyzer.terms(text) == [token.term for token in tokens]
        chosen = analyzer.tokens_where([text], 100, lambda term: "a" in term)
        assert [(t.term, t.position, t.start, t.end) for t in chosen] == [
            (t.term, t.position, t.start, t.end) for t in tokens if "a" in t.term
        ]
