"""The table of routes, and finding a request's place in it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cache, lru_cache
from typing import Any, TypeVar
from urllib.parse import parse_qsl, unquote

from esplan.rest.messages import Request
from esplan.runtime.errors import EsplanError, Unsupported
from esplan.runtime.json import Json
from esplan.runtime.plugins import import_submodules

Handler = TypeVar("Handler", bound=Callable[[Request], Any])

EVERY_ROUTE = "pretty human error_trace filter_path format source source_content_type"
MASTER_TIMEOUTS = "master_timeout timeout"  # One node never waits for a master.


@dataclass(frozen=True, slots=True)
class Route:
    handler: Callable[[Request], Any]
    path_names: tuple[str, ...]
    params: frozenset[str]
    read_only: bool


@dataclass(slots=True)
class _Branch:
    children: dict[str, "_Branch"] = field(default_factory=dict)
    variable: "_Branch | None" = None
    routes: dict[str, Route] = field(default_factory=dict)


class NoHandler(EsplanError):
    """A refusal whose `error` is a bare string, as Elasticsearch's are before it has found a route."""

    def body(self) -> Json:
        return {"error": self.reason, "status": self.status}


_root = _Branch()
_refused: set[str] = set()


def route(
    methods: str, *paths: str, params: str = "", read_only: bool = False
) -> Callable[[Handler], Handler]:
    """Serve each of the methods on each of the paths, accepting only the URL parameters in `params`.

    The server may start a `read_only` route on its event loop, and start it again on a thread.
    """

    def register(handler: Handler) -> Handler:
        accepted = frozenset(f"{params} {EVERY_ROUTE}".split())
        for path in paths:
            parts = _split(path)
            names = tuple(part[1:-1] for part in parts if part.startswith("{"))
            entry = Route(handler, names, accepted, read_only)
            _grow(parts).routes.update(dict.fromkeys(methods.split(), entry))
        return handler

    return register


def refuse(families: str) -> None:
    """A path with one of these parts that no route serves is Elasticsearch's, and not a misspelling."""
    _refused.update(families.split())


@lru_cache(maxsize=1024)
def find(method: str, target: str) -> tuple[Route, Mapping[str, str]]:
    """The route for a request line, and the parameters in its path and query."""
    load_routes()
    path, _, query = target.partition("?")
    allowed: set[str] = set()
    for branch, values in _walk(_root, [unquote(part) for part in _split(path)], ()):
        if found := branch.routes.get(method):
            params = dict(parse_qsl(query, keep_blank_values=True))
            _refuse_unknown(path, params, found.params.union(found.path_names))
            return found, params | dict(zip(found.path_names, values, strict=True))
        allowed.update(branch.routes)
    if not _refused.isdisjoint(_split(path)[:2]):
        raise Unsupported(f"[{method} {path}]")
    if allowed:
        others = ", ".join(sorted(allowed))
        message = f"Incorrect HTTP method for uri [{target}] and method [{method}], allowed: [{others}]"
        raise NoHandler(message, status=405)
    raise NoHandler(f"no handler found for uri [{target}] and method [{method}]")


def served_paths(branch: _Branch = _root, parts: tuple[str, ...] = ()) -> Iterator[tuple[str, Route]]:
    """Every route, with the literal parts of its path."""
    load_routes()
    yield from (("/".join(parts), route) for route in branch.routes.values())
    for part, child in branch.children.items():
        yield from served_paths(child, (*parts, part))
    if branch.variable:
        yield from served_paths(branch.variable, parts)


def refused_families() -> frozenset[str]:
    load_routes()
    return frozenset(_refused)


@cache
def load_routes() -> None:
    import_submodules("esplan.rest.routes")


def _split(path: str) -> list[str]:
    return [part for part in path.split("/") if part]


def _grow(parts: list[str]) -> _Branch:
    branch = _root
    for part in parts:
        if part.startswith("{"):
            branch.variable = branch.variable or _Branch()
            branch = branch.variable
        else:
            branch = branch.children.setdefault(part, _Branch())
    return branch


def _walk(
    branch: _Branch, parts: list[str], values: tuple[str, ...]
) -> Iterator[tuple[_Branch, tuple[str, ...]]]:
    """The branches that fit the path, with the values of its variables. A literal part comes first."""
    if not parts:
        yield branch, values
        return
    literal = branch.children.get(parts[0])
    if literal:
        yield from _walk(literal, parts[1:], values)
    # `DELETE /_search` uses the wrong method: it does not name an index.
    if branch.variable and not (branch is _root and (literal or parts[0] in _refused)):
        yield from _walk(branch.variable, parts[1:], (*values, parts[0]))


def _refuse_unknown(path: str, params: Mapping[str, str], accepted: frozenset[str]) -> None:
    unknown = sorted(params.keys() - accepted)
    if unknown:
        listed = ", ".join(f"[{name}]{_suggestion(name, accepted)}" for name in unknown)
        raise EsplanError(
            f"request [{path}] contains unrecognized parameter{'s' * (len(unknown) > 1)}: {listed}"
        )


def _suggestion(name: str, accepted: frozenset[str]) -> str:
    close = get_close_matches(name, accepted, n=1)
    return f" -> did you mean [{close[0]}]?" if close else ""
