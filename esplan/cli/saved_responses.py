"""The file behind `--response`: a cluster's reply to `_explain`, or to a search that explains or profiles."""

from collections.abc import Iterator
from pathlib import Path

import typer

from esplan.cli.console import read_entries
from esplan.cli.setups import supporting_files
from esplan.cli.sources import Source
from esplan.engine.insight.explanations import explain_hits, explain_saved
from esplan.engine.insight.timings import profile_sections
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.runtime.pages import Section


def saved_sections(path: Path, *others: object) -> list[Section]:
    """`others` are the command's options that only make sense for a request."""
    if any(others):
        raise typer.BadParameter("it takes no request, documents or ids", param_hint="--response")
    with supporting_files():
        return _read(Source.read(path))


def _read(source: Source) -> list[Section]:
    replies = [entry.json.value for entry in read_entries(source) if entry.json]
    try:
        sections = [section for reply in replies for section in _sections(reply)]
    except (LookupError, TypeError, ValueError, AttributeError):
        reason = "this is not shaped like a response of Elasticsearch"
        help = "save it whole, with no `filter_path`"
        raise source.fault(EsplanError(reason, code="bad-response", help=help)) from None
    if not sections:
        help = 'search with "explain": true or "profile": true, and save the response'
        raise source.fault(EsplanError("found no explanation and no profile", code="bad-response", help=help))
    return sections


def _sections(reply: Json) -> Iterator[Section]:
    for inner in reply.get("responses", ()):
        yield from _sections(inner)
    if "explanation" in reply:
        yield explain_saved(reply)
    if any("_explanation" in hit for hit in reply.get("hits", {}).get("hits", ())):
        yield from explain_hits(reply)
    if isinstance(reply.get("profile"), dict):
        yield from profile_sections(reply["profile"])
