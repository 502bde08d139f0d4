"""The engine: one node's indices, and everything that names or shapes them."""

import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self, TypeVar

from esplan.engine import cluster_settings, creation, resolution
from esplan.engine.catalog import Catalog, Entry
from esplan.engine.data_folder import DataFolder
from esplan.engine.identifiers import Identifiers
from esplan.engine.index import Index
from esplan.engine.names import resolve_date_math
from esplan.engine.options import EngineOptions
from esplan.engine.search.options import SearchOptions
from esplan.engine.targets import SEARCHABLE, DocumentTarget, IndicesOptions, Target
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json

T = TypeVar("T")

VERSIONS = {8: "8.19.0", 9: "9.4.0"}
_REMEMBERED_EXPRESSIONS = 1024


class Engine:
    """Safe to use from several threads. Readers take `catalog` without a lock."""

    name = cluster_name = "esplan"

    def __init__(self, options: EngineOptions | None = None) -> None:
        self.options = options = options or EngineOptions()
        if options.compat not in VERSIONS:
            raise EsplanError(f"compat must be 8 or 9, but is [{options.compat}]")
        if options.ray:
            from esplan.engine.cluster.nodes import connect

            connect(options)
        self.clock, self.version = options.clock, VERSIONS[options.compat]
        self.identifiers = Identifiers(seeded=options.deterministic and not options.data)
        self._lock, self._services_lock = threading.RLock(), threading.RLock()
        self._services: dict[Callable[..., Any], Any] = {}
        self._closed = False
        # Answers searches in place of the shards, when another engine holds the data.
        self.stand_in: Callable[[Json, SearchOptions], Json] | None = None
        self._folder = DataFolder(options.data) if options.data else None
        catalog = Catalog(node_id=self.identifiers.uuid())
        self._adopt(self._folder.load(options, catalog) if self._folder else catalog)
        self.node_id = self.catalog.node_id

    @property
    def indices(self) -> dict[str, Index]:
        return {name: entry.index for name, entry in self.catalog.entries.items()}

    def resolve(self, expression: str | None, options: IndicesOptions = SEARCHABLE) -> list[Target]:
        """The indices that an expression stands for, in order of their names. None means all."""
        expression, catalog = expression or "", self.catalog
        targets = catalog.resolved.get((expression, options))
        if targets is None:
            self._check_open()
            targets = resolution.resolve(catalog, expression, options, self.clock.millis())
            if "<" not in expression and len(catalog.resolved) < _REMEMBERED_EXPRESSIONS:
                catalog.resolved[expression, options] = targets
        return targets.copy()

    def entries(self, expression: str | None, options: IndicesOptions) -> list[Entry]:
        catalog = self.catalog
        targets = resolution.resolve(catalog, expression or "", options, self.clock.millis())
        return [catalog.entries[target.index.name] for target in targets]

    def read_target(self, name: str, routing: str | None = None) -> DocumentTarget:
        name = resolve_date_math(name, self.clock.millis())
        target = resolution.resolve_one(self.catalog, name, routing, to_write=False)
        if target is None:
            self._check_open()
            raise resolution.index_not_found(name)
        return target

    def write_target(
        self, name: str, routing: str | None = None, *, create: bool = True, require_alias: bool = False
    ) -> DocumentTarget:
        name = resolve_date_math(name, self.clock.millis())
        if require_alias and name not in self.catalog.aliases:
            why = f" and [require_alias] request flag is [true] and [{name}] is not an alias"
            raise resolution.index_not_found(name, why)
        if target := resolution.resolve_one(self.catalog, name, routing, to_write=True):
            return target
        if not create:
            raise resolution.index_not_found(name)
        with self._lock:
            if target := resolution.resolve_one(self.catalog, name, routing, to_write=True):
                return target
            creation.check_auto_create(self.catalog, name, self.settings["action.auto_create_index"])
            return DocumentTarget(self.create_index(name), routing)

    def create_index(
        self, name: str, body: Json | None = None, *, copy_in: Callable[[Index], None] | None = None
    ) -> Index:
        """`body` holds settings, mappings and aliases, which are laid over the matching templates.

        `copy_in` fills the index before anyone can see it. Such a copy takes nothing from templates.
        """
        with self._lock:
            self._check_open()
            uuid = self.identifiers.uuid()
            catalog = replace(self.catalog, templates={}, index_templates={}) if copy_in else self.catalog
            blueprint = creation.draft(catalog, name, uuid, body or {}, self.options, self.settings)
            folder = self._folder.of_index(uuid) if self._folder else None
            index = Index.create(blueprint.name, uuid, blueprint.mapping, folder, self.options)
            try:
                if copy_in:
                    copy_in(index)
                self.change(lambda catalog: creation.add(catalog, Entry(index, blueprint.aliases)))
            except Exception:
                index.destroy()
                raise
            return index

    def change(self, change: Callable[[Catalog], Catalog]) -> None:
        """Replace the catalog, atomically and durably. Indices that are no longer in it are destroyed."""
        with self._lock:
            self._check_open()
            before = self.catalog
            after = replace(change(before))  # A copy remembers nothing that a setting may have changed.
            if self._folder:
                self._folder.save(after)
            self._adopt(after)
            for name in before.entries.keys() - after.entries.keys():
                before.entries[name].index.destroy()

    def stored_script(self, id: str) -> Json:
        script = self.catalog.scripts.get(id)
        if script is None:
            reason = f"unable to find script [{id}] in cluster state"
            raise EsplanError(reason, "resource_not_found_exception", 404)
        return script

    def service(self, factory: Callable[["Engine"], T]) -> T:
        """This engine's one `factory(engine)`, made on first use. If it has a `close`, ours calls it."""
        if factory not in self._services:
            with self._services_lock:
                if factory not in self._services:
                    self._services[factory] = factory(self)
        service: T = self._services[factory]
        return service

    def close(self) -> None:
        with self._lock:
            if self._closed:
                return
            self._closed = True
            indices = self.indices
            self._adopt(Catalog(self.node_id))
        try:
            for part in (*self._services.values(), *indices.values()):
                if hasattr(part, "close"):
                    part.close()
        finally:
            if self._folder:
                self._folder.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _adopt(self, catalog: Catalog) -> None:
        self.settings = cluster_settings.typed_values(catalog.persistent_settings, catalog.transient_settings)
        self.catalog = catalog

    def _check_open(self) -> None:
        if self._closed:
            raise EsplanError("the engine is closed", "node_closed_exception", 503)
