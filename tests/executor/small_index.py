"""An index of a few documents, and a function that searches it."""

import pytest

from esplan.engine.search.api import search
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import plain
from tests.engine.writing import open_engine, write


def loaded(properties, documents, settings=None):
    """An engine whose index `books` has each document under its number."""
    engine = open_engine()
    index = engine.create_index("books", {"mappings": {"properties": properties}, "settings": settings or {}})
    for number, document in enumerate(documents):
        write(engine, "index", str(number), document)
    index.refresh()
    return engine


def searchable(properties, documents, settings=None):
    engine = loaded(properties, documents, settings)
    return lambda body: plain(search(engine, engine.resolve("books"), body))


def refused(words):
    return pytest.raises(EsplanError, check=lambda error: words in error.root_cause()["reason"])
