"""The indices that a command's options stand for."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from esplan.cli.failing import COMMAND_AT_FAULT
from esplan.cli.mapping_files import MappingFile
from esplan.cli.project_options import read_project_options
from esplan.cli.reporting import print_reports
from esplan.cli.sources import FileFault, Report, Source
from esplan.runtime.clock import Clock
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json

if TYPE_CHECKING:
    from esplan.engine.node import Engine
    from esplan.engine.targets import Target

DEFAULT_INDEX = "docs"
_PLAIN_NAME = re.compile(r"[a-z0-9][a-z0-9._-]*")


@dataclass(frozen=True)
class Setup:
    """The options that say what to search, and how. A method's `named` is the index on the request's line."""

    docs: Path | None = None
    mapping: Path | None = None
    data: Path | None = None
    index: str | None = None
    shards: int | None = None
    now: str | None = None
    dfs: bool = False

    def clock(self) -> Clock:
        """It stands still, so that every run of the request sees the same `now`."""
        if self.now is None:
            return Clock(Clock().millis())
        from esplan.schema.dates.formats import date_format
        from esplan.schema.dates.math import resolve

        try:
            return Clock(resolve(self.now, date_format(), now=Clock().millis()) // 1_000_000)
        except EsplanError:
            raise typer.BadParameter("write a time such as 2025-06-01T12:00Z", param_hint="--now") from None

    def mappings(self, own: MappingFile | None = None) -> MappingFile | None:
        """`--mapping`, or else what the request's own file creates, or else the project's."""
        if not self.mapping and own and own.definitions:
            return own
        path = self.mapping or read_project_options(Path.cwd()).mapping
        return MappingFile.read(path) if path else None

    @contextmanager
    def engine(self, own: MappingFile | None = None, named: str | None = None) -> Iterator[Engine]:
        from esplan.cli.loading import load
        from esplan.engine.node import Engine
        from esplan.engine.options import EngineOptions

        self._check()
        try:
            engine = Engine(EngineOptions(self.data, self.clock(), deterministic=True))
        except EsplanError as error:
            raise bad_option("--data", error.reason, error.help) from None
        with engine:
            if self.docs:
                name = self.index or named
                default = name if name and _PLAIN_NAME.fullmatch(name) else DEFAULT_INDEX
                with supporting_files():
                    definition = self._definition(self.mappings(own), name)
                    load(engine, Source.read(self.docs), default, definition)
            yield engine

    def targets(self, engine: Engine, named: str | None) -> list[Target]:
        """A file's indices are all searched, unless `--index` or the request names some of them."""
        everything = ",".join(engine.indices) if self.docs or len(engine.indices) == 1 else None
        for name in [self.index] if self.index else [named, everything if self.docs or not named else None]:
            try:
                if name and (targets := engine.resolve(name)):
                    return targets
            except EsplanError:
                continue
        raise bad_option("--index", f"name one of [{', '.join(sorted(engine.indices))}]")

    def _check(self) -> None:
        if bool(self.docs) == bool(self.data):
            raise typer.BadParameter("give either --docs FILE, or --data DIR and --index NAME")
        if self.data and (self.mapping or self.shards):
            raise bad_option("--data", "a stored index has its own mapping and shards")
        if self.data and not (self.data / "catalog.json").exists():
            raise bad_option("--data", f"{self.data} is not a data folder of esplan")

    def _definition(self, mappings: MappingFile | None, name: str | None) -> Json:
        settings, fields = Json(), Json()
        if mappings:
            mappings.mapping(name)  # Its faults have their places in the file.
            settings, fields = mappings.definition(name)[1:3]
        dropped = ("index.blocks.", "index.number_of_") if self.shards else ("index.blocks.",)
        settings = {key: value for key, value in settings.items() if not key.startswith(dropped)}
        settings["index.queries.cache.enabled"] = False  # Else a profile would time the filling of it.
        shards = {"index.number_of_shards": self.shards} if self.shards else {}
        return {"settings": settings | shards, "mappings": fields}


def bad_option(name: str, *facts: str | None) -> typer.BadParameter:
    return typer.BadParameter("; ".join(filter(None, facts)), param_hint=name)


@contextmanager
def supporting_files() -> Iterator[None]:
    """A fault in the mapping or the documents is the command's, and not the request's."""
    try:
        yield
    except FileFault as fault:
        print_reports(list(map(as_error, fault.reports)), err=True)
        raise typer.Exit(COMMAND_AT_FAULT) from None


def as_error(report: Report) -> Report:
    """What `validate` would leave unchecked cannot be run."""
    if (note := report.diagnostic).severity != "note":
        return report
    message = note.message.removeprefix("not checked: ")
    return report._replace(diagnostic=note._replace(severity="error", code="unsupported", message=message))
