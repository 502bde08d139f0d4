"""An immutable run of documents, held in one buffer."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from esplan.runtime import bitsets
from esplan.runtime.arrays import I32, I64, U64, Array
from esplan.runtime.json import Json
from esplan.runtime.ragged import spans
from esplan.storage.column import Column
from esplan.storage.file import SegmentFile
from esplan.storage.ids import Ids, keys_of
from esplan.storage.memo import Memo
from esplan.storage.postings import Postings
from esplan.storage.sources import Sources
from esplan.storage.terms import Terms
from esplan.storage.vectors import Vectors

T = TypeVar("T")
Rows = Sequence[int] | Array

PRIMARY_TERM = 1  # With no replicas, no other copy ever takes over.
ROUTING_FIELD = "_routing"


class Parts(Mapping[str, T]):
    """A segment's parts of one kind, by field. Each is verified and wrapped when it is first used."""

    def __init__(self, file: SegmentFile, kind: str, wrap: Callable[[str, Json], T]) -> None:
        self._file, self._kind, self._wrap, self._names = file, kind, wrap, file.names(kind)
        self._loaded: dict[str, T] = {}

    def __getitem__(self, name: str) -> T:
        part = self._loaded.get(name)
        if part is None:
            part = self._loaded.setdefault(name, self._wrap(name, self._file.read(self._kind, name)))
        return part

    def get(self, name: str, default: Any = None) -> T | None:  # type: ignore[override]
        return self[name] if name in self._names else default

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


class Segment:
    """Every array is a read-only view of `buffer`, aligned to 64 bytes, as is the buffer's length.

    A *row* is what Lucene calls a document. A *document* is the user's, and has a row for each nested
    object and then its own. Asked about a nested row, a segment answers for that row's document.
    """

    def __init__(self, name: str, file: SegmentFile) -> None:
        self.name, self.file, self.buffer = name, file, file.buffer
        self.row_count: int = file.facts["row_count"]  # Lucene's maxDoc: nested and deleted rows count.
        self.document_count: int = file.facts["document_count"]
        terms = self.terms = Parts(file, "terms", lambda _, part: Terms(**part))
        self.postings = Parts(file, "postings", lambda name, part: Postings(terms=terms[name], **part))
        self.columns = Parts(
            file,
            "column",
            lambda name, part: Column(part.pop("values") if "values" in part else terms[name], **part),
        )
        self.vectors = Parts(file, "vectors", lambda _, part: Vectors.of(part))
        self.derived = Memo()  # What searches work out once and keep.

    def __repr__(self) -> str:
        return f"<segment {self.name} of {self.row_count} rows>"

    @cached_property
    def _nesting(self) -> Json:
        return self.file.read("values", "_nesting")

    @cached_property
    def roots(self) -> U64 | None:
        """The rows that are whole documents, or None if all are."""
        return None if self.document_count == self.row_count else self._nesting["roots"]

    @cached_property
    def root_rows(self) -> I32 | None:
        """The same rows as a list: that of each document."""
        return None if self.document_count == self.row_count else self._nesting["root_rows"]

    @cached_property
    def stored_ids(self) -> Ids:
        return Ids(**self.file.read("values", "_id"))

    @cached_property
    def stored_sources(self) -> Sources:
        return Sources(**self.file.read("values", "_source"))

    @cached_property
    def stored_versions(self) -> Array:
        versions: Array = self.file.read("values", "_version")["values"]
        return versions

    @cached_property
    def stored_seq_nos(self) -> Array:
        seq_nos: Array = self.file.read("values", "_seq_no")["values"]
        return seq_nos

    def documents_of(self, rows: Rows) -> Sequence[int]:
        if self.root_rows is not None:
            rows = self.root_rows.searchsorted(np.asarray(rows, np.int32))
        return rows.tolist() if isinstance(rows, np.ndarray) else rows

    def rows_of(self, documents: Rows) -> I32:
        """Each document's own row."""
        numbers = np.asarray(documents, np.int32)
        return numbers if self.root_rows is None else self.root_rows[numbers]

    def all_rows_of(self, documents: Array) -> I32:
        """The rows of each document in turn: those of its nested objects, and its own."""
        if self.root_rows is None:
            return documents.astype(np.int32)
        firsts = np.where(documents > 0, self.root_rows[documents - 1] + 1, 0)
        return spans(firsts, self.root_rows[documents] + 1 - firsts).astype(np.int32)

    def documents_in(self, rows: U64) -> Array:
        """The documents whose own rows are in a bitset."""
        flags = bitsets.to_flags(rows, self.row_count)
        return (flags if self.root_rows is None else flags[self.root_rows]).nonzero()[0]

    def documents_with(self, seq_nos: I64) -> Array:
        """The documents that have one of these sequence numbers."""
        own, documents = self._by_seq_no
        wanted = seq_nos[(seq_nos >= int(own[0])) & (seq_nos <= int(own[-1]))].astype(own.dtype)
        places = own.searchsorted(wanted)
        found: Array = places[own[places] == wanted]
        return found if documents is None else documents[found]

    @cached_property
    def _by_seq_no(self) -> tuple[Array, Array | None]:
        """The sequence numbers in order, and their documents if an index sort has moved those."""
        seq_nos = self.stored_seq_nos
        if (seq_nos[1:] > seq_nos[:-1]).all():
            return seq_nos, None
        return np.sort(seq_nos), seq_nos.argsort().astype(np.int32)

    def ids(self, rows: Rows) -> list[str]:
        return self.stored_ids.take(self.documents_of(rows))

    def sources(self, rows: Rows) -> list[bytes]:
        return self.stored_sources.take(self.documents_of(rows))

    def versions(self, rows: Rows) -> I64:
        return self.stored_versions.take(self.documents_of(rows)).astype(np.int64)

    def seq_nos(self, rows: Rows) -> I64:
        return self.stored_seq_nos.take(self.documents_of(rows)).astype(np.int64)

    def routings(self, rows: Rows) -> list[str | None]:
        if ROUTING_FIELD not in self.columns:
            return [None] * len(rows)
        column, roots = self.columns[ROUTING_FIELD], self.rows_of(self.documents_of(rows)).tolist()
        return [next(map(bytes.decode, column.values_of(row)), None) for row in roots]

    def find_ids(self, ids: Sequence[str]) -> I32:
        """Every root row that has one of `ids`, deleted or not, ascending."""
        return self.rows_of(sorted({document for _, document in self.stored_ids.find(ids, keys_of(ids))}))
