"""A mapping for the tests of compiling and validating."""

from functools import cache

from esplan.grammar.queries import parse_query
from esplan.planner.compiler import compile_query
from esplan.planner.context import Context
from esplan.schema.saved_index import mapping_of

BOOKS = {
    "settings": {
        "analysis": {
            "filter": {
                "same": {"type": "synonym", "synonyms": ["quick, fast"]},
                "graph": {"type": "synonym_graph", "synonyms": ["ny, new york"]},
            },
            "analyzer": {
                "same": {"tokenizer": "standard", "filter": ["lowercase", "same"]},
                "graph": {"tokenizer": "standard", "filter": ["lowercase", "graph"]},
            },
        }
    },
    "mappings": {
        "properties": {
            "title": {"type": "text", "fields": {"keyword": {"type": "keyword", "ignore_above": 30}}},
            "author": {"type": "text"},
            "summary": {"type": "text", "analyzer": "english"},
            "notes": {"type": "text", "index_options": "freqs"},
            "tags": {"type": "keyword"},
            "isbn": {"type": "keyword"},
            "shelf": {"type": "keyword", "normalizer": "lowercase"},
            "kind": {"type": "constant_keyword", "value": "book"},
            "year": {"type": "integer"},
            "in_print": {"type": "boolean"},
            "published": {"type": "date"},
            "ages": {"type": "integer_range"},
            "shop": {"properties": {"ip": {"type": "ip"}, "place": {"type": "geo_point"}}},
            "embedding": {"type": "dense_vector", "dims": 3},
            "reviews": {
                "type": "nested",
                "properties": {"text": {"type": "text"}, "stars": {"type": "byte"}},
            },
        }
    },
}


@cache
def books():
    return mapping_of(BOOKS)


def tree_of(query, **context):
    return compile_query(parse_query(query), Context(books(), index="books", body=query, **context))
