"""Indexing a file of documents into an engine that lives as long as the command."""

import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice

import typer

from esplan.cli.document_files import Document, read_documents
from esplan.cli.located_json import Span
from esplan.cli.sources import FileFault, Report, Source
from esplan.engine import bulk
from esplan.engine.node import Engine
from esplan.grammar.diagnostics import diagnose
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.runtime.pages import count

BATCH = 10_000
FAULTS_SHOWN = 5
LONG_FILE = 2_000_000  # Characters. A shorter file is loaded before a progress bar could be read.
_NAMED_FIELD = re.compile(r"field \[(?:[^\]]*\.)?([^\].]*)\]")
_PLACE = re.compile(r"^\[\d+:\d+\] ")  # Within the document, and not the file.


def load(engine: Engine, source: Source, default_index: str, definition: Json) -> None:
    """Each index that the file names is created from `definition`. A document with no id gets its number."""
    documents = (
        _completed(each, number, default_index) for number, each in enumerate(read_documents(source), 1)
    )
    results = Counter[str]()
    with _progress(source) as advance:
        while batch := list(islice(documents, BATCH)):
            results.update(_write(engine, batch, definition, source))
            advance(batch[-1].start)
        if not engine.indices:
            engine.create_index(default_index, definition)
        for index in engine.indices.values():
            index.refresh()
    if replaced := results["updated"]:
        typer.echo(
            f"note: in {source.name}, {count(replaced, 'document')} replaced another of the same id", err=True
        )


def _completed(document: Document, number: int, default_index: str) -> Document:
    write = document.write
    write.index = write.index or default_index
    if write.id is None and write.action in ("index", "create"):
        write.id = str(number)
    return document


def _write(engine: Engine, batch: list[Document], definition: Json, source: Source) -> list[str]:
    """The results of the writes that were to store a whole document."""
    for document in batch:
        try:
            if fault := next(document.write.faults(), None):
                raise EsplanError(fault)
            if (name := str(document.write.index)) not in engine.catalog.entries:
                engine.create_index(name, definition)
        except EsplanError as error:
            raise FileFault([_report(error, document, source)]) from None
    writes = [document.write for document in batch]
    items = bulk.perform(engine, writes, [document.body for document in batch], "false")
    if items.errors:
        failed = sorted(items.errors)[:FAULTS_SHOWN]
        raise FileFault([_report(items.errors[slot], batch[slot], source) for slot in failed])
    return [result for write, result in zip(writes, items.results, strict=True) if write.action == "index"]


def _report(error: EsplanError, document: Document, source: Source) -> Report:
    """At the field's key, where the error names one and the document stands in the file as it was indexed."""
    diagnostic = diagnose(error)._replace(severity="error", code="bad-document", at=(), offset=None)
    span, body = Span(document.start, document.start + 1), (document.body or b"").decode()
    named = _NAMED_FIELD.search(error.reason)
    if named and source.text.startswith(body, document.start):
        keys = list(re.finditer(rf'"{re.escape(named[1])}"(?=\s*:)', body))
        span = Span(*(document.start + end for end in keys[0].span())) if len(keys) == 1 else span
    return Report(source, span, diagnostic._replace(message=_PLACE.sub("", diagnostic.message)))


@contextmanager
def _progress(source: Source) -> Iterator[Callable[[int], None]]:
    """Its value is to be called with the place that loading has reached."""
    if len(source.text) < LONG_FILE or not sys.stderr.isatty():
        yield lambda place: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task("Indexing", total=len(source.text))
        yield lambda place: progress.update(task, completed=place)
