"""The tables of `_cat`, as aligned text or as JSON."""

from typing import Any, NamedTuple

from esplan.rest.messages import Request
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.runtime.units import format_bytes, parse_bytes
from esplan.runtime.wildcards import matches

TABLE_PARAMS = "v h s help bytes time ts local master_timeout"


class Bytes(int):
    """A size, which sorts as a number and prints with a unit."""


class _Column(NamedTuple):
    names: list[str]  # Its own, and then the short ones.
    shown_by_default: bool


def table(request: Request, columns: str, rows: list[Json]) -> str | list[Json]:
    """`columns` is like `index|i docs.count|dc ?uuid`, in which `?` marks one shown only when asked for."""
    known = [_Column(text.lstrip("?").split("|"), not text.startswith("?")) for text in columns.split()]
    if not request.flag("ts", True):
        known = [column for column in known if column.names[0] not in ("epoch", "timestamp")]
    if request.flag("help"):
        return _aligned([[name, "|", ",".join(short)] for (name, *short), _ in known], set())
    for key in reversed(request.names("s")):
        rows = _sorted(rows, key, known)
    chosen = _chosen(request.names("h"), known)
    unit = request.params.get("bytes")
    cells = [[_text(row.get(name), unit) for name in chosen.values()] for row in rows]
    if _wants_json(request):
        return [dict(zip(chosen, row, strict=True)) for row in cells]
    numeric = {i for row in rows for i, name in enumerate(chosen.values()) if isinstance(row.get(name), int)}
    return _aligned(
        [[*chosen]] * request.flag("v") + [[cell or "" for cell in row] for row in cells], numeric
    )


def _wants_json(request: Request) -> bool:
    first_accepted = request.headers.get("accept", "").partition(",")[0]
    return "json" in request.params.get("format", first_accepted)


def _chosen(patterns: list[str], known: list[_Column]) -> dict[str, str]:
    """The column under each heading."""
    if not patterns:
        return {names[0]: names[0] for names, shown in known if shown}
    return {
        (names[0] if "*" in pattern else pattern): names[0]
        for pattern in patterns
        for names, _ in known
        if any(matches(pattern, name) for name in names)
    }


def _sorted(rows: list[Json], key: str, known: list[_Column]) -> list[Json]:
    wanted = key.removesuffix(":desc").removesuffix(":asc")
    name = next((names[0] for names, _ in known if wanted in names), None)
    if name is None:
        raise EsplanError(f"Unable to sort by unknown sort key `{wanted}`")
    return sorted(
        rows, key=lambda row: (row.get(name) is not None, row.get(name)), reverse=key.endswith(":desc")
    )


def _text(value: Any, unit: str | None) -> str | None:
    if isinstance(value, Bytes):
        return str(value // parse_bytes(f"1{unit}", "bytes")) if unit else format_bytes(value)
    if isinstance(value, bool):
        return str(value).lower()
    return None if value is None else str(value)


def _aligned(rows: list[list[str]], to_the_right: set[int]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    padded = (
        [cell.rjust(widths[i]) if i in to_the_right else cell.ljust(widths[i]) for i, cell in enumerate(row)]
        for row in rows
    )
    return "".join(" ".join(row).rstrip() + "\n" for row in padded)
