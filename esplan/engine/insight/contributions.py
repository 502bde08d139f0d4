"""An explanation in Lucene's shape, boiled down to the parts that make the score.

It reads only the JSON, so it serves a real cluster's explanations too.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from esplan.runtime.json import Json

_TERM = re.compile(r"weight\((?P<query>.*) in \d+\)(?: \[\w*\])?, result of:", re.DOTALL)
_FIELD = re.compile(r"(?:Synonym\()?([^\s:()]+):")
_RANKED = re.compile(r"(?:rrf|weighted) score: \[(?P<score>[-+.\dE]+)\](?:, for rank \[(?P<rank>\d+)\])?")
_SOURCE = re.compile(r"query at index \[(\d+)\](?: \[(.*?)\](?= computed|$))?")
_GLUE = re.compile(r".*\bof:?|function score, score mode.*", re.DOTALL)
_IDLE = ("maxBoost", "match on required clause", "No function matched")


class Bm25(NamedTuple):
    """Those of a term's figures that its similarity names. A phrase has a `doc_freq` for each word."""

    freq: float | None
    doc_freqs: tuple[float, ...]
    doc_count: float | None
    length: float | None
    average_length: float | None
    idf: float | None
    boost: float | None


class Contribution(NamedTuple):
    """`amount` is its part of the hit's score. A factor has none, and a group may leave it to its `parts`."""

    label: str
    value: float
    amount: float | None = None
    field: str = ""
    figures: Bm25 | None = None
    parts: tuple["Contribution", ...] = ()
    is_factor: bool = False
    rank: int | None = None
    """In the retriever that it stands for."""


Reader = Callable[[Json, float], list[Contribution]]
_readers: list[tuple[re.Pattern[str], Reader]] = []


def contributions(explanation: Json) -> list[Contribution]:
    """Their amounts add up to the explanation's value."""
    return _read(explanation, _value(explanation))


def _read(node: Json, amount: float) -> list[Contribution]:
    if node["description"].startswith(_IDLE):
        return []
    reader = next((read for pattern, read in _readers if pattern.fullmatch(node["description"])), _other)
    return (reader if _details(node) else _other)(node, amount)


def _reads(description: str) -> Callable[[Reader], Reader]:
    def register(reader: Reader) -> Reader:
        _readers.append((re.compile(description, re.DOTALL), reader))
        return reader

    return register


@_reads(_TERM.pattern)
def _term(node: Json, amount: float) -> list[Contribution]:
    query, field = _TERM.sub(r"\g<query>", node["description"]), ""
    if named := _FIELD.match(query):
        field, query = named[1], query.replace(f"{named[1]}:", "")

    def figures(name: str) -> tuple[float, ...]:
        return tuple(_value(each) for each in _walk(node) if re.match(name, each["description"]))

    names = (r"freq,|phraseFreq|termFreq", "N,", "dl,", "avgdl,", "idf", "boost")
    freq, *rest = (next(iter(figures(name)), None) for name in names)
    return [Contribution(query, _value(node), amount, field, Bm25(freq, figures("n,"), *rest))]


@_reads(r"(?:rrf score|weighted linear combination score): \[.*as sum of.*")
def _fusion(node: Json, amount: float) -> list[Contribution]:
    found = []
    for child in _details(node):
        ranked, source = _RANKED.match(child["description"]), _SOURCE.search(child["description"])
        if not (ranked and source):
            return _other(node, amount)
        label, score = f"retriever {source[2] or source[1]}", float(ranked["score"])
        share = _portion(amount, score, _value(node))
        parts = tuple(_inside(part) for detail in _details(child) for part in _read(detail, 0))
        rank = int(ranked["rank"]) if ranked["rank"] else None
        found.append(Contribution(label, score, share, parts=parts, rank=rank))
    return found


@_reads(r"doc \[\d+\] with an original score.*|.*\b(?:sum|avg) of:?")
def _sum(node: Json, amount: float) -> list[Contribution]:
    return _shared(node, amount, [_value(child) for child in _details(node)])


@_reads(r"max(?: plus \S+ times others)? of:")
def _best(node: Json, amount: float) -> list[Contribution]:
    tie_breaker = re.search(r"[\d.]+(?:E-\d+)?", node["description"])
    values = [_value(child) for child in _details(node)]
    weights = [value * (float(tie_breaker[0]) if tie_breaker else 0) for value in values]
    weights[values.index(max(values))] = max(values)
    return _shared(node, amount, weights)


@_reads("min of:")
def _least(node: Json, amount: float) -> list[Contribution]:
    least = min(_details(node), key=_value)
    return _read(least, amount) or [Contribution(least["description"], _value(least), amount)]


@_reads(r".*(?:product|result) of:")
def _product(node: Json, amount: float) -> list[Contribution]:
    """The child that stands for a query carries the score, and the others scale it."""
    details = _details(node)
    carrier = next((child for child in details if child["description"] != "boost"), details[0])
    if carrier["description"].startswith("match filter:"):
        return _other(node, amount)
    return _read(carrier, amount) + [
        _factor(child) for child in details if child is not carrier and _matters(child)
    ]


def _other(node: Json, amount: float) -> list[Contribution]:
    """Whatever holds terms becomes a group of them."""
    holders = [
        child for child in _details(node) if any(_TERM.match(each["description"]) for each in _walk(child))
    ]
    if not holders:
        return [Contribution(_label(node) or "constant", _value(node), amount)]
    parts = tuple(_read(holders[0], amount))
    if node["description"].startswith("_score"):
        return list(parts)
    return [Contribution(_label(node), _value(node), parts=parts)]


def _inside(part: Contribution) -> Contribution:
    """Of a retriever, only its rank or its normalized score reaches the top."""
    return part._replace(amount=None, parts=tuple(map(_inside, part.parts)))


def _shared(node: Json, amount: float, weights: list[float]) -> list[Contribution]:
    pairs = zip(_details(node), weights, strict=True)
    return [part for child, weight in pairs for part in _read(child, _portion(amount, weight, sum(weights)))]


def _portion(amount: float, part: float, whole: float) -> float:
    return amount * part / whole if whole else 0.0


def _factor(node: Json) -> Contribution:
    return Contribution(_label(node), _value(node), is_factor=True)


def _matters(factor: Json) -> bool:
    return _value(factor) != 1 or bool(_details(factor) and _label(factor))


def _label(node: Json) -> str:
    """The first descriptions that say more than how numbers are combined."""
    description = node["description"]
    if description.startswith((*_IDLE, "constant score 1.0")):
        return ""
    if _details(node) and _GLUE.fullmatch(description):
        return ", ".join(filter(None, map(_label, _details(node))))
    return f"weight {_value(node):g}" if description == "weight" else _brief(description)


def _brief(description: str) -> str:
    if script := re.search(r"idOrCode='(.*)', options=", description, re.DOTALL):
        return f"script {' '.join(script[1].split())}"
    if nested := re.match(r"Score based on (\d+) child docs.*score mode (\w+)", description):
        return f"{nested[2].lower()} of the matching nested objects, here the best"
    if description.startswith(("found vector", "within top")):
        return "vector similarity"
    description = description.partition(", computed as")[0].rstrip(": ")
    return description.replace("match filter: ", "where ").removeprefix("field value function: ")


def _details(node: Json) -> list[Json]:
    return node.get("details") or []


def _value(node: Json) -> float:
    return float(node["value"])


def _walk(node: Json) -> Iterator[Json]:
    yield node
    for child in _details(node):
        yield from _walk(child)
