"""An index: its mapping, and the shards that hold its documents."""

import logging
import secrets
import shutil
import threading
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Self

import numpy as np

from esplan.engine.local_shard import LocalShard
from esplan.engine.options import EngineOptions
from esplan.engine.routing import Router
from esplan.engine.shard import Shard
from esplan.grammar.faults import invalid_request
from esplan.runtime.arrays import I64
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.schema.mapping import Mapping
from esplan.schema.settings import IndexSettings
from esplan.storage import disk
from esplan.storage.folder import ShardFolder

DEFINITION_FILE = "index.json"
_KEYS_AHEAD = 1 << 40  # More ids than one run of an index ever generates.


class Index:
    """`write_lock` is held from reading a document's version until its successor is in the log."""

    def __init__(
        self, name: str, uuid: str, mapping: Mapping, compat: int, folder: Path | None, options: EngineOptions
    ) -> None:
        self.name, self.uuid, self.mapping, self.folder = name, uuid, mapping, folder
        self._compat = compat  # That of its creation, since documents stay where it routed them.
        self.router = Router(mapping.settings, compat)
        self.write_lock = threading.RLock()
        self._closed = False
        self.shards = _open_shards(name, mapping, folder, options)
        writes = sum(shard.next_seq_no for shard in self.shards)
        seeded = zlib.crc32(f"{name} {writes}".encode()) << 30
        self._next_key = seeded if options.deterministic else secrets.randbits(62)

    @classmethod
    def create(
        cls, name: str, uuid: str, mapping: Mapping, folder: Path | None, options: EngineOptions
    ) -> Self:
        if not folder:
            return cls(name, uuid, mapping, options.compat, None, options)
        try:
            for number in range(mapping.settings.number_of_shards):
                ShardFolder(folder / str(number)).create()
            _save(folder, name, uuid, mapping, options.compat)
            with disk.writing(f"[{folder}]"):
                disk.sync(folder.parent)
            return cls(name, uuid, mapping, options.compat, folder, options)
        except EsplanError:
            shutil.rmtree(folder, ignore_errors=True)
            raise

    @classmethod
    def open(cls, folder: Path, options: EngineOptions) -> Self:
        stored, mapping = read_definition(folder)
        return cls(stored["name"], stored["uuid"], mapping, stored["compat"], folder, options)

    def copy(self, options: EngineOptions) -> "Index":
        """In memory, with the same segments. Neither sees the other's later writes."""
        with self.write_lock:
            copy = Index(self.name, self.uuid, self.mapping, self._compat, None, options)
            for shard, source in zip(copy.shards, self.shards, strict=True):
                assert isinstance(shard, LocalShard) and isinstance(source, LocalShard)
                shard.start_from(source)
            copy._next_key = self._next_key
        return copy

    def __repr__(self) -> str:
        return f"<index {self.name}>"

    @property
    def settings(self) -> IndexSettings:
        return self.mapping.settings

    def shards_for(self, routings: Iterable[str] | None) -> list[Shard]:
        if routings:
            return [self.shards[number] for number in self.router.shards_of(routings)]
        return self.shards

    def change_mapping(self, change: Callable[[Mapping], Mapping]) -> None:
        """Replace the mapping, or the settings in it, atomically and durably."""
        with self.write_lock:
            self.require_open()
            mapping = change(self.mapping)
            self.flush()  # Documents in the log would be read again under rules that they never met.
            self.adopt(mapping)

    def adopt(self, mapping: Mapping) -> None:
        """Take a mapping under which the logged documents mean the same. Requires the write lock."""
        if mapping is not self.mapping:
            if self.folder:
                _save(self.folder, self.name, self.uuid, mapping, self._compat)
            self.mapping = mapping
            for shard in self.shards:
                shard.adopt(mapping)

    def generate_keys(self, count: int) -> I64:
        """The keys of new ids. Requires the write lock."""
        self._next_key += count
        return np.arange(self._next_key - count, self._next_key)

    def reserve_keys(self, keys: I64) -> None:
        """Never generate these, since generated ids are not looked up. Requires the write lock."""
        if len(ahead := keys[(keys >= self._next_key) & (keys < self._next_key + _KEYS_AHEAD)]):
            self._next_key = int(ahead.max()) + 1

    def require_open(self) -> None:
        if self._closed:
            reason = f"no such index [{self.name}]"
            raise EsplanError(reason, "index_not_found_exception", 404, index_uuid=self.uuid, index=self.name)

    def require_routing(self, id: str | None, routing: str | None) -> None:
        if routing is None and self.mapping.routing_required:
            reason = f"routing is required for [{self.name}]/[{id or 'null'}]"
            raise EsplanError(reason, "routing_missing_exception", index_uuid="_na_", index=self.name)

    def blame(self, shard: Shard, error: EsplanError) -> EsplanError:
        """Errors about a stored document name its shard."""
        if error.type.startswith(("version_conflict", "document_missing", "document_source_missing")):
            error.fields |= {"index_uuid": self.uuid, "shard": str(shard.number), "index": self.name}
        return error

    def refresh(self) -> None:
        for shard in self.shards:
            shard.refresh()

    def flush(self) -> None:
        for shard in self.shards:
            shard.flush()

    def force_merge(self, max_num_segments: int | None = None, only_expunge_deletes: bool = False) -> None:
        self.require_open()
        most = max_num_segments if max_num_segments and max_num_segments > 0 else None
        if most and only_expunge_deletes:
            raise invalid_request(
                "cannot set only_expunge_deletes and max_num_segments at the same time, "
                "those two parameters are mutually exclusive"
            )
        for shard in self.shards:
            shard.force_merge(most, only_expunge_deletes)

    def reopen(self) -> None:
        """For `_open`, after `_close` has flushed it: show what a restart would."""
        for shard in self.shards:
            shard.reopen()

    def close(self) -> None:
        """Commit, so that the next opening has no log to read. The index takes no more writes."""
        if self._stop() and self.folder:
            try:
                self.flush()
            except EsplanError as error:
                logging.getLogger("esplan").warning("[%s] stays in its log: %s", self.name, error.reason)
            self._release()

    def destroy(self) -> None:
        self._stop()
        self._release()
        if self.folder:
            shutil.rmtree(self.folder, ignore_errors=True)

    def _stop(self) -> bool:
        """Returns whether it was open."""
        with self.write_lock:
            was_open, self._closed = not self._closed, True
        for shard in self.shards:
            shard.stop()
        return was_open

    def _release(self) -> None:
        for shard in self.shards:
            shard.release()


def _open_shards(name: str, mapping: Mapping, folder: Path | None, options: EngineOptions) -> list[Shard]:
    if options.ray and folder:
        from esplan.engine.cluster.shard import open_shards

        return open_shards(name, mapping, folder, options)
    numbers = range(mapping.settings.number_of_shards)
    return [LocalShard(name, number, mapping, folder and folder / str(number), options) for number in numbers]


def read_definition(folder: Path) -> tuple[Json, Mapping]:
    stored = disk.read_json(folder / DEFINITION_FILE)
    return stored, Mapping.restore(stored["mappings"], IndexSettings.parse(stored["settings"]))


def _save(folder: Path, name: str, uuid: str, mapping: Mapping, compat: int) -> None:
    definition = {"settings": mapping.settings.flat, "mappings": mapping.to_json()}
    disk.write_json(folder / DEFINITION_FILE, {"name": name, "uuid": uuid, "compat": compat, **definition})
