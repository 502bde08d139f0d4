"""Small indices of several segments."""

import pytest

import esplan
from esplan.runtime.errors import EsplanError


def index_of(properties, documents, *, segments=2, **options):
    """Each document's id is its place, unless it names another."""
    index = esplan.memory(deterministic=True).create_index(
        "test", mappings={"properties": properties}, **options
    )
    numbered = [{"_id": str(number), **document} for number, document in enumerate(documents)]
    step = -(-len(numbered) // segments)
    for start in range(0, len(numbered), step):
        index.bulk(numbered[start : start + step], refresh=True)
    return index


def hits(index, query, **request):
    return index.search({"query": query, "size": 1000, **request})["hits"]["hits"]


def scores(index, query):
    """By id. Every score is checked against its explanation."""
    found = hits(index, query, explain=True)
    assert [hit["_explanation"]["value"] for hit in found] == [hit["_score"] for hit in found]
    return {int(hit["_id"]): hit["_score"] for hit in found}


def matched(index, query):
    return {int(hit["_id"]) for hit in hits(index, query)}


def refusal(index, query):
    with pytest.raises(EsplanError) as fault:
        hits(index, query)
    assert fault.value.status == 400
    return str(fault.value.body())
