"""Tables of what makes a score, and of what sets two scores apart."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from esplan.engine.insight.contributions import Bm25, Contribution, contributions
from esplan.runtime.json import Json
from esplan.runtime.pages import Bar, Cell, Piece, Table, branches

LEGEND = (
    "A term scores boost × idf × tf / (tf + k1 × (1 - b + b × length / avg)).",
    "Elasticsearch multiplies each boost by k1 + 1, which is 2.2 by default.",
)
_HEADERS = ("term", "field", "rank", "tf", "df", "length", "idf", "boost", "score", "share", "")


def score_table(explanation: Json) -> Table:
    """A row for each term, constant, factor and retriever of an `_explanation`."""
    total = float(explanation["value"])
    parts = branches(contributions(explanation), lambda part: part.parts)
    return Table(_HEADERS, [_row(stem, part, total) for stem, part in parts])


def score_bar(explanation: Json, full: float) -> Bar:
    """The score's parts side by side, where a score of `full` fills the width."""
    parts = [part for part in _units(contributions(explanation)) if part.amount and full > 0]
    return Bar([Piece(_name(part), (part.amount or 0) / full) for part in parts])


def difference_table(ids: Sequence[str], explanations: Sequence[Json]) -> Table:
    """Each part of two documents' scores, the largest difference first."""
    sides = [_by_name(explanation) for explanation in explanations]
    rows = []
    for name in dict.fromkeys(name for side in sides for name in side):
        first, second = (side.get(name, []) for side in sides)
        rows.append(_difference(name, first, second, ids))
    return Table(
        ("part", *ids, "difference", "why"), [row for _, row in sorted(rows, key=lambda row: -row[0])]
    )


def figure(number: float | None) -> str:
    if number is None:
        return ""
    return f"{number:.4f}" if number == 0 or 0.001 <= abs(number) < 1e7 else f"{number:.3e}"


def _row(stem: str, part: Contribution, total: float) -> tuple[Cell, ...]:
    share = part.amount / total if part.amount is not None and total > 0 else None
    return (
        stem + ("× " if part.is_factor else "") + part.label,
        part.field,
        str(part.rank or ""),
        *(_bm25_cells(part.figures) if part.figures else [""] * 5),
        ("×" if part.is_factor else "") + figure(part.value),
        "" if share is None else f"{share:.0%}",
        Bar([Piece(_name(part), share)]) if share else "",
    )


def _bm25_cells(figures: Bm25) -> tuple[str, ...]:
    freq, doc_freqs, doc_count, length, average, idf, boost = figures
    return (
        _short(freq),
        f"{', '.join(map(_short, doc_freqs))} of {_short(doc_count)}" if doc_freqs else "",
        "" if length is None else f"{_short(length)} (avg {_short(average)})",
        "" if idf is None else f"{idf:.3f}",
        _short(1 if boost is None else boost),
    )


def _short(number: float | None) -> str:
    return "" if number is None else f"{number:.2f}".rstrip("0").removesuffix(".")


def _units(parts: Sequence[Contribution]) -> Iterator[Contribution]:
    """The factors, and the parts that have amounts of their own."""
    for part in parts:
        yield from _units(part.parts) if part.amount is None and part.parts else (part,)


def _name(part: Contribution) -> str:
    return f"{part.field}:{part.label}" if part.field else part.label


def _by_name(explanation: Json) -> dict[str, list[Contribution]]:
    found = defaultdict(list)
    for part in _units(contributions(explanation)):
        found[("× " if part.is_factor else "") + _name(part)].append(part)
    return found


def _difference(
    name: str, first: list[Contribution], second: list[Contribution], ids: Sequence[str]
) -> tuple[float, tuple[str, ...]]:
    """The size of the difference, and its row."""
    if (first or second)[0].is_factor:
        factors = [f"×{figure(side[0].value if side else 1)}" for side in (first, second)]
        return -1, (name, *factors, "", "scales the parts above")
    own, other = (sum(part.amount or 0 for part in side) for side in (first, second))
    found = [bool(side) and side[0].value != 0 for side in (first, second)]
    why = _contrast(first[0], second[0]) if all(found) else f"only in {ids[found[1]]}" if any(found) else ""
    gap = own - other
    return abs(gap), (name, figure(own), figure(other), ("+" if gap > 0 else "") + figure(gap), why)


def _contrast(first: Contribution, second: Contribution) -> str:
    pairs: dict[str, tuple[float | None, float | None]] = {"rank": (first.rank, second.rank)}
    if (own := first.figures) and (other := second.figures):
        pairs |= {"tf": (own.freq, other.freq), "length": (own.length, other.length)}
        pairs["its shard's idf"] = (own.idf, other.idf)
    contrasts = [f"{name} {_short(a)} against {_short(b)}" for name, (a, b) in pairs.items() if a != b]
    if bool(first.amount) != bool(second.amount):
        contrasts.append("a better clause takes its place in one")
    return "; ".join(contrasts)
