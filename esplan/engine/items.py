"""The writes of one request, column by column, so that a large bulk makes no object for each of them."""

from collections.abc import Iterable, Sequence
from typing import Literal, TypeAlias

import numpy as np

from esplan.engine.writes import Refresh, Write
from esplan.runtime.arrays import I64, Array
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.schema.documents.columns import Table
from esplan.storage.segment import PRIMARY_TERM

Result: TypeAlias = Literal["created", "updated", "deleted", "not_found", "noop"]
Slots: TypeAlias = I64  # Items, by their place in the request.

_STATUS: dict[Result, int] = {"created": 201, "updated": 200, "deleted": 200, "not_found": 404, "noop": 200}


class Items:
    """Each column starts as it is for a new document. An item ends in `errors`, or else with its result."""

    def __init__(
        self, writes: Sequence[Write], bodies: Sequence[bytes | None], table: Table | None = None
    ) -> None:
        count = len(writes)
        self.writes, self._table = writes, table
        self.sources = objects(bodies)  # An update's body gives way to its document. None deletes.
        self.index_names = objects([write.index for write in writes])
        self.ids = objects([write.id for write in writes])
        self.named = self.ids.astype(np.bool_)  # The others get generated ids.
        self.keys = np.zeros(count, np.int64)  # of the ids
        self.routings = np.empty(count, object)
        self.results = objects(["created"] * count)
        self.versions = np.ones(count, np.int64)
        self.seq_nos = np.full(count, -1)
        self.replaced = np.full(count, -1)  # the sequence number of the document that it ends
        self.to_write = np.ones(count, np.bool_)
        self.errors: dict[int, EsplanError] = {}
        self.returned: dict[int, Json] = {}  # the documents that updates asked for
        self.copies: dict[str, Json] = {}  # `_shards`, by index

    def table_of(self, slots: Slots) -> Table | None:
        """The documents in columns, if that is how they came."""
        if self._table is None or len(slots) == len(self.writes):
            return self._table
        chosen = slots.tolist()
        return {key: [cells[slot] for slot in chosen] for key, cells in self._table.items()}

    def fail(self, slots: Iterable[int], error: EsplanError) -> None:
        for slot in slots:
            self.errors.setdefault(int(slot), error)
            self.to_write[slot] = False

    def responses(self, refresh: Refresh) -> list[Json]:
        """The `items` of a bulk's response."""
        columns = (self.index_names, self.ids, self.versions, self.results, self.seq_nos)
        copies = self.copies.get
        shown: list[Json] = [
            {
                write.action: {
                    "_index": name,
                    "_id": id,
                    "_version": version,
                    "result": result,
                    "_shards": copies(name),
                    "_seq_no": seq_no,
                    "_primary_term": PRIMARY_TERM,
                    "status": _STATUS[result],
                }
            }
            for write, name, id, version, result, seq_no in zip(
                self.writes, *(c.tolist() for c in columns), strict=True
            )
        ]
        unusual = (
            range(len(shown))
            if refresh == "true"
            else {*(~self.to_write).nonzero()[0].tolist(), *self.returned}
        )
        for slot in unusual:
            self._amend(slot, shown[slot][self.writes[slot].action], refresh)
        return shown

    def _amend(self, slot: int, response: Json, refresh: Refresh) -> None:
        if error := self.errors.get(slot):
            response.clear()
            response |= {"_index": self.index_names[slot], "_id": self.ids[slot]}
            response |= {"status": error.status, "error": error.describe()}
            return
        if refresh == "true":
            response["forced_refresh"] = True
        if slot in self.returned:
            response["get"] = {"_seq_no": response["_seq_no"], "_primary_term": PRIMARY_TERM, "found": True}
            response["get"] |= self.returned[slot]
        if response["_seq_no"] < 0:  # An upsert whose script chose to do nothing.
            del response["_seq_no"], response["_primary_term"]
            response["get"] = {"found": False}


def objects(values: Sequence[object]) -> Array:
    return np.fromiter(values, object, len(values))
