"""The search requests in a file: bodies, bare queries, or a Kibana Console snippet."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from esplan.cli.console import Entry, read_entries
from esplan.cli.mapping_files import MappingFile, defines_index
from esplan.cli.sources import FileFault, Report, Source
from esplan.grammar.base import keys_of
from esplan.grammar.diagnostics import Diagnostic, diagnose
from esplan.grammar.faults import each_fault
from esplan.grammar.request import SearchRequest, is_bare_query
from esplan.runtime.errors import EsplanError
from esplan.schema.saved_index import find_definitions

_QUERY_ENDPOINTS = {"_count", "_validate", "_explain", "_delete_by_query", "_update_by_query"}
_BY_QUERY_KEYS = {"script", "conflicts", "max_docs"}
_NOT_SEARCHES = {"scroll", "template"}


@dataclass(frozen=True)
class Request:
    """`body` is a search body, even where the file has a bare query."""

    entry: Entry
    body: Any
    index: str | None = None
    bare: bool = False

    @property
    def parameters(self) -> dict[str, str]:
        """Those of its request line."""
        return self.entry.parameters

    def report(self, diagnostic: Diagnostic) -> Report:
        """For a diagnostic whose place is a path in `body`."""
        return self.entry.report(diagnostic._replace(at=diagnostic.at[1:]) if self.bare else diagnostic)

    def fault(self, error: EsplanError) -> FileFault:
        return FileFault([self.report(diagnose(fault)) for fault in each_fault(error)])


@dataclass(frozen=True)
class RequestFile:
    source: Source
    requests: list[Request]
    mappings: MappingFile
    """The indices that the file itself defines."""
    others: list[Entry]
    """Calls that neither search nor define an index."""

    @classmethod
    def read(cls, path: Path) -> Self:
        """Raises `FileFault` if it is not JSON, or holds nothing."""
        source = Source.read(path)
        entries = list(read_entries(source))
        if not entries:
            raise source.fault(EsplanError("the file holds no request", code="no-request"))
        definitions = [entry for entry in entries if _is_definition(entry)]
        calls = [entry for entry in entries if not _is_definition(entry)]
        others = [entry for entry in calls if not _is_search(entry)]
        requests = _requests([entry for entry in calls if _is_search(entry)])
        return cls(source, requests, MappingFile.among(source, definitions), others)

    def only_request(self) -> Request:
        """For the commands that run one."""
        if len(self.requests) != 1:
            reason = f"the file holds {len(self.requests)} search requests, and this command takes one"
            raise self.source.fault(EsplanError(reason, code="no-request"))
        return self.requests[0]


def _is_definition(entry: Entry) -> bool:
    if entry.line:
        return defines_index(entry)
    body = entry.json and entry.json.value
    return isinstance(body, dict) and not _looks_like_request(body) and bool(find_definitions(body))


def _looks_like_request(body: dict[str, Any]) -> bool:
    return is_bare_query(body) or not body.keys().isdisjoint(keys_of(SearchRequest) - {"_source", "version"})


def _is_search(entry: Entry) -> bool:
    parts = set(entry.path)
    if parts & {"_search", "_msearch", "_async_search"}:
        return entry.path[-1] not in _NOT_SEARCHES
    return entry.line is None or bool(parts & _QUERY_ENDPOINTS)


def _requests(entries: list[Entry]) -> list[Request]:
    requests, header = [], None
    for entry in entries:
        body = entry.json.value if entry.json else {}
        index = next((part for part in entry.path[:1] if not part.startswith("_")), None)
        if "_msearch" in entry.path and header is None:
            header = body
            continue
        if isinstance(header, dict) and isinstance(header.get("index"), str):
            index = header["index"]
        if isinstance(body, dict) and entry.path and entry.path[-1].endswith("_by_query"):
            body = {key: value for key, value in body.items() if key not in _BY_QUERY_KEYS}
        bare = entry.line is None and is_bare_query(body)
        requests.append(Request(entry, {"query": body} if bare else body, index, bare))
        header = None
    return requests
