"""One document under examination: which clauses it matches, and what it holds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Self

import numpy as np
import orjson

from esplan.executor.explanation import Explanation
from esplan.executor.fetch import fetch_hits
from esplan.executor.nesting import children_of
from esplan.executor.searcher import Searcher
from esplan.grammar.request import parse_request
from esplan.planner.context import Context
from esplan.planner.fetch import compile_fetch
from esplan.planner.outline.display import listed
from esplan.planner.outline.wording import readable
from esplan.planner.tree import MatchAll, Query
from esplan.runtime import bitsets
from esplan.runtime.json import Json, dumps
from esplan.runtime.pages import count
from esplan.schema.analysis.values import field_texts, indexing_analyzer
from esplan.schema.fields import FieldType
from esplan.schema.source import objects_at, values_at
from esplan.storage.snapshot import Leaf

TOKENS_SHOWN = 12


@dataclass(frozen=True)
class Suspect:
    """A whole document, or one of its nested objects, whose path is then `level`."""

    searcher: Searcher
    leaf: Leaf
    row: int
    id: str
    source: Json
    level: str | None = None
    parent: Suspect | None = None

    @classmethod
    def at(cls, searcher: Searcher, doc: int) -> Self:
        leaf, row = searcher.locate(doc)
        (id,), (source,) = leaf.segment.ids([row]), leaf.segment.sources([row])
        return cls(searcher, leaf, row, id, orjson.loads(source or b"{}"))

    def matches(self, query: Query) -> bool:
        rows = np.array([self.row], np.int32)
        within = bitsets.from_docs(rows, self.leaf.segment.row_count)
        found = self.searcher.matching(self.searcher.plan(query, scores=False), self.leaf, within)
        return bool(bitsets.contains(found, rows)[0])

    def explain(self, query: Query) -> Explanation:
        return self.searcher.explain(self.searcher.plan(query, scores=True), self.leaf, self.row)

    def objects(self, path: str) -> list[Suspect]:
        rows = children_of(self.leaf.segment, np.array([self.row], np.int32), self.level, path)[0]
        pairs = zip(rows.tolist(), objects_at(self.source, path), strict=False)
        return [
            replace(self, row=row, source={path: source}, level=path, parent=self) for row, source in pairs
        ]

    def has_vector(self, field: str) -> bool:
        return any(values_at(self.source, field))

    def name(self, query: Query) -> str:
        return readable(query, self.searcher.mapping)

    def holdings(self, fields: Sequence[str], wanted: Sequence[str] = (), *, positions: bool = False) -> str:
        """Tokens for text, and otherwise the values as written. Of many tokens, those like `wanted`."""
        held = {name: self._holding(self.searcher.mapping.field(name), wanted, positions) for name in fields}
        return "; ".join(text if len(held) == 1 else f"{name}: {text}" for name, text in held.items())

    def _holding(self, field: FieldType | None, wanted: Sequence[str], positions: bool) -> str:
        if field is None:
            return "no such field in the mapping"
        if field.nested_path and field.nested_path != self.level:
            return f"nothing outside a `nested` query on `{field.nested_path}`"
        if field.metadata or field.runtime is not None:
            return self.id if field.kind == "id" else self._computed(field)
        values = [value for path in field.source_paths for value in values_at(self.source, path)]
        if all(value in (None, []) for value in values):
            return "no value"
        if field.kind in ("text", "keyword"):
            return _tokens(field, self.source, wanted, positions)
        return ", ".join(dumps(value).decode() for value in values)

    def _computed(self, field: FieldType) -> str:
        request, searcher = parse_request({"_source": False, "fields": [field.name]}), self.searcher
        plan = compile_fetch(request, Context(searcher.mapping, searcher.now, searcher.index), MatchAll())
        (hit,) = fetch_hits(plan, searcher, [self.leaf.base + self.row]) if self.level is None else ({},)
        values = hit.get("fields", {}).get(field.name, [])
        return ", ".join(dumps(value).decode() for value in values) or "no value"


def _tokens(field: FieldType, source: Json, wanted: Sequence[str], positions: bool) -> str:
    texts = field_texts(field, source)
    if not texts:
        if field.kind == "keyword":
            return f"no value within ignore_above ({field.ignore_above})"
        return "no value"
    tokens = indexing_analyzer(field).tokens_of_values(texts, field.position_increment_gap)
    terms = list(dict.fromkeys(token.term for token in tokens))
    kept = terms if len(terms) <= TOKENS_SHOWN else _nearest(terms, wanted)
    shown = (
        [f"{token.term}@{token.position}" for token in tokens if token.term in kept] if positions else kept
    )
    return listed(shown) + (
        f" and {count(len(terms) - len(kept), 'other term')}" if len(kept) < len(terms) else ""
    )


def _nearest(terms: list[str], wanted: Sequence[str]) -> list[str]:
    held = [term for term in terms if term in wanted]
    alike = [term for text in wanted if text not in held for term in get_close_matches(text.lower(), terms)]
    return list(dict.fromkeys(held + alike))[:TOKENS_SHOWN] or terms[: TOKENS_SHOWN // 2]
