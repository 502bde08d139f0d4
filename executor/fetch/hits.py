"""Building hits, a segment at a time. Each step fills in one part of them, if the plan asks for it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import orjson

from esplan.executor.fetch.nested import Place, place_of
from esplan.planner.fetch import ColumnFetch, FetchPlan, LookupFetch
from esplan.runtime.arrays import Array
from esplan.runtime.json import Json
from esplan.runtime.patience import PYTHON_STEP, may_block, spend
from esplan.schema.fields import FieldType
from esplan.schema.fields.metadata import IGNORED_FIELD
from esplan.schema.retrieval import stored_values
from esplan.storage.column import Column
from esplan.storage.segment import PRIMARY_TERM, ROUTING_FIELD
from esplan.storage.snapshot import Leaf

if TYPE_CHECKING:
    from esplan.executor.searcher import Searcher

_STEPS_PER_HIT = 4


def fetch_hits(plan: FetchPlan, searcher: Searcher, docs: Sequence[int] | Array) -> list[Json]:
    """The hits of shard-wide document numbers, in the same order. The caller fills in `_score`."""
    numbers = docs.tolist() if isinstance(docs, np.ndarray) else docs
    spend(len(numbers) * _STEPS_PER_HIT * PYTHON_STEP * (1 + len(plan.columns)))
    hits: list[Json] = [{"_index": searcher.index} for _ in numbers]
    for leaf, rows, places in searcher.few_by_leaf(numbers):
        own_hits = hits if len(rows) == len(hits) else [hits[place] for place in places]
        _Fetch(plan, searcher, leaf, rows, own_hits).run()
    if plan.inner_hits:
        from esplan.executor.fetch.inner_hits import add_inner_hits

        add_inner_hits(plan.inner_hits, searcher, np.array(numbers, np.int64), hits)
    return hits


class _Fetch:
    def __init__(
        self, plan: FetchPlan, searcher: Searcher, leaf: Leaf, rows: list[int], hits: list[Json]
    ) -> None:
        self.plan, self.searcher, self.leaf, self.rows, self.hits = plan, searcher, leaf, rows, hits
        self.segment = leaf.segment
        self.places: list[Place] | None = None  # Set if any of the rows is a nested object.
        self._raw: list[bytes] = []  # The sources, once they have been read.

    def run(self) -> None:
        plan = self.plan
        self._identify()
        if plan.source:
            self._source()
        for column in plan.columns:
            self._add_field(column.name, self._column_values(column))
        if plan.stored or plan.fields:  # Where names clash, `fields` wins over `docvalue_fields`.
            self._source_fields()
        for lookup in plan.lookups:
            self._look_up(lookup)
        if plan.scripts:
            self._scripts()
        if plan.highlight:
            self._highlight()

    def _set(self, key: str, values: Sequence[object]) -> None:
        for hit, value in zip(self.hits, values, strict=True):
            hit[key] = value

    def _set_filled(self, key: str, values: Sequence[object]) -> None:
        for hit, value in zip(self.hits, values, strict=True):
            if value:
                hit[key] = value

    def _add_field(self, name: str, values: Sequence[list[object] | None]) -> None:
        for hit, held in zip(self.hits, values, strict=True):
            if held:
                hit.setdefault("fields", {})[name] = held

    def _identify(self) -> None:
        plan, segment, rows = self.plan, self.segment, self.rows
        if plan.identified:
            self._set("_id", segment.ids(rows))
        if segment.root_rows is not None and segment.rows_of(segment.documents_of(rows)).tolist() != rows:
            self.places = [place_of(self.searcher.mapping, segment, row) for row in rows]
            self._set_filled("_nested", [place.identity() for place in self.places])
        if plan.version:
            self._set("_version", segment.versions(rows).tolist())
        if plan.seq_no:
            self._set("_seq_no", segment.seq_nos(rows).tolist())
            self._set("_primary_term", [PRIMARY_TERM] * len(rows))
        for hit in self.hits:
            hit["_score"] = None
        if plan.identified and ROUTING_FIELD in segment.columns:
            self._set_filled("_routing", ["".join(texts) for texts in self._texts(ROUTING_FIELD)])
        if plan.identified and IGNORED_FIELD in segment.columns:
            self._set_filled("_ignored", self._texts(IGNORED_FIELD))

    def _texts(self, name: str) -> list[list[str]]:
        column = self.segment.columns[name]
        return [[text.decode() for text in column.values_of(row)] for row in self.rows]

    @cached_property
    def _parsed(self) -> list[Json]:
        """Whole sources. A nested object comes alone, inside its path, so that full names still reach it."""
        raw = self._raw or self.segment.sources(self.rows)
        spend(sum(map(len, raw)) * 10)
        if self.places is None:
            return list(map(orjson.loads, raw))
        loaded = {source: orjson.loads(source) for source in set(raw)}
        return [place.isolate(loaded[source]) for place, source in zip(self.places, raw, strict=True)]

    def _source(self) -> None:
        view = self.plan.source
        assert view
        if self.places is None:
            self._raw = self.segment.sources(self.rows)
            self._set("_source", view.show_all(self._raw))
        else:
            pairs = zip(self.places, self._parsed, strict=True)
            self._set("_source", [place.unwrap(view.filter(source)) for place, source in pairs])

    def _source_fields(self) -> None:
        plan, kept = self.plan, self.searcher.mapping.source_filter
        for at, (hit, source) in enumerate(zip(self.hits, self._parsed, strict=True)):
            found, ignored = (
                plan.fields.read(kept.apply(source) if kept else source) if plan.fields else ({}, {})
            )
            stored = stored_values(plan.stored, source, self.places[at].path if self.places else None)
            found = stored | hit.get("fields", {}) | found
            hit |= {key: held for key, held in (("fields", found), ("ignored_field_values", ignored)) if held}

    def _column_values(self, wanted: ColumnFetch) -> Sequence[list[object] | None]:
        if wanted.field.kind == "id":
            return [[id] for id in self.segment.ids(self.rows)]
        if wanted.field.name == "_version":
            return [[version] for version in self.segment.versions(self.rows).tolist()]
        column, show = self._column(wanted.field), wanted.format.format
        return [None if column is None else list(map(show, column.values_of(row))) for row in self.rows]

    def _column(self, field: FieldType) -> Column | None:
        if not field.runtime:
            return self.searcher.column(self.leaf, field)
        from esplan.executor.scripts.columns import runtime_column

        # The script runs on the hits alone: it may well fail on documents that the query left out.
        return runtime_column(self.searcher, self.leaf, field, rows=np.array(self.rows, np.int32))

    def _look_up(self, lookup: LookupFetch) -> None:
        may_block()
        inputs: list[Json] = [{} for _ in self.rows]
        _Fetch(lookup.keys, self.searcher, self.leaf, self.rows, inputs).run()
        keys = [[key for held in hit.get("fields", {}).values() for key in held] for hit in inputs]
        self._add_field(lookup.name, [list(filter(None, map(lookup.find, own))) for own in keys])

    def _scripts(self) -> None:
        from esplan.executor.scripts.fields import script_field

        rows = np.array(self.rows, np.int32)
        for name, script, ignore_failure in self.plan.scripts:
            self._add_field(name, script_field(script, self.searcher, self.leaf, rows, ignore_failure))

    def _highlight(self) -> None:
        from esplan.executor.highlight import highlight_hits

        assert self.plan.highlight
        docs = [self.leaf.base + row for row in self.rows]
        self._set_filled("highlight", highlight_hits(self.plan.highlight, self.searcher, docs, self._parsed))
