import json
import random
from collections import defaultdict

import numpy as np
import pytest

from esplan.runtime import bitsets
from esplan.schema import norms
from esplan.storage import sources
from esplan.storage.check import check_segment
from esplan.storage.disk import Damaged
from esplan.storage.file import SegmentFile
from esplan.storage.postings import REFERENCE_B, REFERENCE_K1, WIDE
from esplan.storage.segment import Segment
from tests.storage.corpus import corpus, segment_of


@pytest.fixture(scope="module")
def built():
    entries = corpus(random.Random(1), 3000)
    segment = segment_of(entries)
    return entries, segment, segment.rows_of(range(len(entries))).tolist()


@pytest.fixture(scope="module")
def body(built):
    """term -> row -> positions"""
    postings = defaultdict(dict)
    for (*_, document), row in zip(built[0], built[2], strict=True):
        position = 0
        for text in document.get("body", []):
            for word in text.split():
                postings[word.encode()].setdefault(row, []).append(position)
                position += 1
            position += 40_000
    return dict(sorted(postings.items()))


def test_postings_hold_every_position(built, body):
    postings = built[1].postings["body"]
    assert len(postings.dense_bits) and len(postings.wide_keys) and postings.window_docs.shape[1] > 2
    assert list(postings.terms) == list(body)
    for term, expected in enumerate(body.values()):
        _, rows, freqs, positions = postings.read(term, term + 1)
        found = [part.tolist() for part in np.split(positions, freqs.cumsum()[:-1])]
        assert dict(zip(rows.tolist(), found, strict=True)) == expected


@pytest.mark.parametrize("terms", [[], [-3, 5], range(2, 9), range(-6, -1)])
def test_a_union_has_the_rows_of_its_terms(built, body, terms):
    by_term, ordinals = list(body.values()), [term % len(body) for term in terms]
    union = built[1].postings["body"].union(ordinals)
    assert bitsets.to_docs(union).tolist() == sorted({row for term in ordinals for row in by_term[term]})


def test_window_tables_count_and_bound_each_window(built, body):
    postings = built[1].postings["body"]
    average = postings.total_freq / postings.doc_count
    for table, by_row in zip(postings.table_row.tolist(), body.values(), strict=True):
        for window in range(postings.window_damping.shape[1] * (table >= 0)):
            inside = {row: at for row, at in by_row.items() if row // bitsets.WINDOW == window}
            narrow = sum(len(at) for at in inside.values() if len(at) < WIDE and at[-1] <= 0xFFFF)
            assert np.diff(postings.window_positions[table])[window] == narrow
            assert np.diff(postings.window_docs[table])[window] == len(inside) * (
                postings.dense_row[table] < 0
            )
            lengths = [(norms.LENGTHS[postings.norms[row]], len(at)) for row, at in inside.items()]
            dampings = [REFERENCE_K1 * (1 - REFERENCE_B + REFERENCE_B * n / average) / f for n, f in lengths]
            least = min(dampings, default=np.inf)
            assert least * (1 - 1e-5) <= postings.window_damping[table, window] <= least


def test_documents_come_back_as_they_were_given(built):
    entries, segment, rows = built
    seq_nos, ids, routings, documents = map(list, zip(*entries, strict=True))
    assert (segment.seq_nos(rows).tolist(), segment.ids(rows), segment.routings(rows)) == (
        seq_nos,
        ids,
        routings,
    )
    assert list(map(json.loads, segment.sources(rows))) == documents
    assert segment.find_ids([ids[9], "nobody", ids[2], ids[9]]).tolist() == [rows[2], rows[9]]
    check_segment(segment)


def test_a_nested_row_answers_for_its_document(built):
    entries, segment, rows = built
    number = next(n for n, entry in enumerate(entries) if entry[3].get("parts"))
    assert segment.ids([rows[number] - 1]) == [entries[number][1]]


def test_weights_frequencies_and_flags(built):
    entries, segment, rows = built
    documents = dict(zip(rows, (entry[3] for entry in entries), strict=True))
    features, counts, sold = (segment.postings[name] for name in ("features", "counts", "sold"))
    expected = {row: d["features"]["of"] for row, d in documents.items() if "of" in d.get("features", {})}
    assert dict(zip(*features.rows_and_weights(features.terms.find(b"of")), strict=True)) == expected
    total = sum(d.get("counts", "").split().count("of") for d in documents.values())
    assert counts.total_term_freq(counts.terms.find(b"of")) == total
    assert sold.rows(sold.terms.find(b"T")).tolist() == [row for row, d in documents.items() if d.get("sold")]


def test_many_sources_are_compressed(monkeypatch):
    monkeypatch.setattr(sources, "TRAINING_BYTES", 10_000)
    entries = corpus(random.Random(2), 300, nested=False)
    segment, plain = segment_of(entries), [json.dumps(entry[3]).encode() for entry in entries]
    assert segment.sources(range(300)) == plain
    assert len(segment.stored_sources.data) < sum(map(len, plain)) / 2


@pytest.mark.parametrize("given", [[b"{}"] * 60_000, [b"x" * 300_000, b"{}"]], ids=["tiny", "huge"])
def test_sources_of_odd_sizes_come_back(given, monkeypatch):
    monkeypatch.setattr(sources, "TRAINING_BYTES", 100_000)
    stored = sources.Sources(**sources.encode([*given[:2]], sources.train(given)))
    assert stored.take([0, 1]) == given[:2]
    assert len(stored.data) < 3_000


def test_lengths_round_down_as_in_lucene():
    lengths = np.array([0, 23, 40, 41, 100, 1000, 2**31 - 1])
    assert [norms.LENGTHS[code] for code in norms.encode(lengths)] == [0, 23, 40, 40, 96, 984, 2013265944]


def test_no_damaged_byte_goes_unnoticed(tmp_path):
    rng, path = random.Random(3), tmp_path / "_0.segment"
    whole = segment_of(corpus(rng, 20), path).buffer.tobytes()
    for place in [0, 20, *rng.sample(range(12, len(whole)), 40), *range(len(whole) - 24, len(whole))]:
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :])
        with pytest.raises(Damaged, match=path.name):
            check_segment(Segment("_0", SegmentFile.open(path)))
    for length in (0, 100, len(whole) - 64):
        path.write_bytes(whole[:length])
        with pytest.raises(Damaged, match=path.name):
            SegmentFile.open(path)
