"""Random documents that reach every corner of the format, and segments of them."""

import json

import numpy as np

from esplan.schema.documents import parse_documents
from esplan.schema.mapping import Mapping
from esplan.storage.build import Documents, build_segment
from esplan.storage.ids import keys_of, spell

MAPPINGS = {
    "properties": {
        "body": {"type": "text", "analyzer": "whitespace", "position_increment_gap": 40_000},
        "counts": {"type": "text", "analyzer": "whitespace", "index_options": "freqs"},
        "tags": {"type": "keyword"},
        "size": {"type": "long"},
        "prices": {"type": "double"},
        "sold": {"type": "boolean"},
        "features": {"type": "rank_features"},
        "vector": {"type": "dense_vector", "dims": 2, "similarity": "l2_norm"},
        "parts": {"type": "nested", "properties": {"name": {"type": "keyword"}}},
    }
}
WORDS = ["the", "of", "é", "路由", *(f"a-long-common-prefix-{number}" for number in range(400))]


def words(rng, most):
    return [WORDS[min(int(rng.paretovariate(0.5)), len(WORDS)) - 1] for _ in range(rng.randint(0, most))]


def document(rng, nested):
    repeated = ["of"] * rng.choice([254, 255, 300]) if rng.random() < 0.005 else []
    values = {
        "body": [" ".join(words(rng, 5) + repeated) for _ in range(3 if rng.random() < 0.02 else 1)],
        "counts": " ".join(words(rng, 2) + repeated),
        "tags": words(rng, 3),
        "size": rng.randint(-5, 300),
        "prices": [rng.randint(0, 50) / 4 for _ in range(rng.randint(0, 3))],
        "sold": rng.random() < 0.5,
        "features": {word: rng.randint(1, 64) / 8 for word in words(rng, 2)},
        "vector": [rng.random(), 1.0],
        "parts": [{"name": word} for word in words(rng, 2 * nested)],
    }
    return {name: value for name, value in values.items() if rng.random() < 0.8}


def corpus(rng, count, nested=True):
    """(sequence number, id, routing, document) for each."""
    return [
        (2 * n, rng.choice([spell(n), f"id-{n}"]), rng.choice([None, None, "left"]), document(rng, nested))
        for n in range(count)
    ]


def segment_of(entries, path=None, batch_size=1000):
    mapping, groups = Mapping.parse(MAPPINGS), []
    for first in range(0, len(entries), batch_size):
        seq_nos, ids, routings, documents = map(list, zip(*entries[first : first + batch_size], strict=True))
        sources = [json.dumps(document).encode() for document in documents]
        batch, errors, _ = parse_documents(mapping, sources, ids, routings)
        assert not errors
        numbers = np.array(seq_nos)
        groups.append(Documents(batch, ids, keys_of(ids), sources, routings, numbers % 7 + 1, numbers))
    return build_segment("_0", mapping, groups, path)
