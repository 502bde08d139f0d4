"""A completion field's inputs in one segment. They are read from the sources on first use, and kept."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import orjson

from esplan.grammar.base import as_text
from esplan.runtime.arrays import I64
from esplan.runtime.json import Json
from esplan.runtime.patience import PYTHON_STEP, spend
from esplan.schema.analysis import Analysis
from esplan.schema.analysis.completion import completion_keys
from esplan.schema.fields.special import CompletionField
from esplan.schema.source import leaves_of, values_at
from esplan.storage.segment import Segment

_BATCH = 4096


class Input(NamedTuple):
    text: str
    weight: int
    row: int
    contexts: dict[str, list[str]]


class Inputs(NamedTuple):
    """In the order of their keys. `ranks` orders them by weight, then by text, then by row."""

    keys: list[str]
    entries: list[Input]
    rows: I64
    ranks: I64


def inputs_of(segment: Segment, field: CompletionField, analysis: Analysis) -> Inputs:
    return segment.derived.once((Inputs, field.name), lambda: _collect(segment, field, analysis))


def _collect(segment: Segment, field: CompletionField, analysis: Analysis) -> Inputs:
    spend(segment.document_count * 20 * PYTHON_STEP)
    analyzer, keyed = analysis.analyzer(field.options.analyzer), []
    for first in range(0, segment.document_count, _BATCH):
        rows = segment.rows_of(range(first, min(first + _BATCH, segment.document_count))).tolist()
        for row, source in zip(rows, segment.sources(rows), strict=True):
            for entry in _read(field, orjson.loads(source), row):
                keyed += [(key, entry) for key in completion_keys(analyzer, entry.text, field.options)]
    keyed.sort(key=lambda pair: pair[0])
    entries = [entry for _, entry in keyed]
    order = sorted(range(len(entries)), key=lambda i: (-entries[i].weight, entries[i].text, entries[i].row))
    entry_rows = np.array([entry.row for entry in entries], np.int64)
    return Inputs([key for key, _ in keyed], entries, entry_rows, np.argsort(order))


def _texts(value: Any) -> list[str]:
    return [as_text(leaf) for leaf in leaves_of(value) if leaf is not None and not isinstance(leaf, dict)]


def _read(field: CompletionField, source: Json, row: int) -> Iterator[Input]:
    paths = {context.name: context.path for context in field.options.contexts if context.path}
    by_path = {name: _texts(list(values_at(source, path))) for name, path in paths.items()}
    for value in leaves_of([value for path in field.source_paths for value in values_at(source, path)]):
        if value is not None:
            texts, weight, own = field.completion(value)
            contexts = {name: _texts(own.get(name)) + by_path.get(name, []) for name in (*own, *by_path)}
            yield from (
                Input(text[: field.options.max_input_length], weight, row, contexts) for text in texts
            )
