"""A node's folder: a lock, the catalog, and a folder for each index, named by its uuid alone."""

import logging
from contextlib import ExitStack
from pathlib import Path

from esplan.engine.catalog import Catalog, Entry
from esplan.engine.index import Index
from esplan.engine.options import EngineOptions
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.storage.disk import read_json, write_json, writing

_PLAIN_PARTS = (
    "node_id",
    "templates",
    "index_templates",
    "component_templates",
    "scripts",
    "persistent_settings",
)


class DataFolder:
    """Held by one process at a time, from construction until `release`."""

    def __init__(self, path: Path) -> None:
        from filelock import FileLock, Timeout

        self.catalog_file, self.indices = path / "catalog.json", path / "indices"
        self._lock = FileLock(path / "lock", thread_local=False)
        with writing(f"in the data folder [{path}]"):
            self.indices.mkdir(parents=True, exist_ok=True)
            try:
                self._lock.acquire(blocking=False)
            except Timeout:
                reason = f"the data folder [{path}] is in use"
                help = "stop its other user, or choose another folder"
                raise EsplanError(reason, "lock_obtain_failed_exception", 409, help=help) from None

    def of_index(self, uuid: str) -> Path:
        return self.indices / uuid

    def load(self, options: EngineOptions, empty: Catalog) -> Catalog:
        """The stored catalog, with its indices open. A new folder starts with `empty`."""
        with ExitStack() as on_failure:
            on_failure.callback(self.release)
            if not self.catalog_file.exists() and not any(self.indices.iterdir()):
                self.save(empty)
            stored, entries = read_json(self.catalog_file), {}
            for name, entry in stored.pop("indices").items():
                if index := self._open_index(name, entry, options):
                    on_failure.callback(index.close)
                    entries[name] = Entry(index, entry["aliases"], entry["closed"])
            on_failure.pop_all()
        return Catalog(entries=entries, **stored)

    def save(self, catalog: Catalog) -> None:
        indices = {
            name: {"uuid": entry.index.uuid, "aliases": entry.aliases, "closed": entry.closed}
            for name, entry in catalog.entries.items()
        }
        write_json(
            self.catalog_file, {"indices": indices} | {part: getattr(catalog, part) for part in _PLAIN_PARTS}
        )

    def release(self) -> None:
        self._lock.release()

    def _open_index(self, name: str, entry: Json, options: EngineOptions) -> Index | None:
        folder = self.of_index(entry["uuid"])
        if not folder.exists():
            logging.getLogger("esplan").warning(
                "the index [%s] is left out: its folder [%s] is gone", name, folder
            )
            return None
        try:
            return Index.open(folder, options)
        except EsplanError as error:
            error.help = (
                f"restore [{folder}] from a copy, or move it away to go on without the index [{name}]"
            )
            raise
