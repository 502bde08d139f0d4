"""A search response for people to read."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from esplan.engine.insight.scores import figure
from esplan.runtime.json import Json, dumps
from esplan.runtime.pages import Section, Table, branches, count

_ABOUT_A_BUCKET = (
    "key",
    "key_as_string",
    "doc_count",
    "meta",
    "from",
    "to",
    "from_as_string",
    "to_as_string",
)


class _Result(NamedTuple):
    name: str
    documents: str = ""
    value: str = ""
    parts: tuple["_Result", ...] = ()


def response_sections(response: Json, start: int = 0) -> Iterator[Section]:
    """`start` is the request's `from`."""
    yield Section(headline(response), [hit_table(response["hits"]["hits"], start)])
    marked = [
        (hit.get("_id", ""), field, fragment)
        for hit in response["hits"]["hits"]
        for field, fragments in hit.get("highlight", {}).items()
        for fragment in fragments
    ]
    if marked:
        yield Section("Highlights", [Table(("id", "field", "fragment"), marked)])
    if results := _results(response.get("aggregations", {})):
        rows = [
            (stem + each.name, each.documents, each.value)
            for stem, each in branches(results, lambda r: r.parts)
        ]
        yield Section("Aggregations", [Table(("name", "documents", "value"), rows)])
    if suggestions := response.get("suggest"):
        offers = [
            (name, entry["text"], ", ".join(option["text"] for option in entry["options"]) or "(none)")
            for name, entries in suggestions.items()
            for entry in entries
        ]
        yield Section("Suggestions", [Table(("name", "text", "options"), offers)])


def headline(response: Json) -> str:
    total, shown = response["hits"].get("total"), len(response["hits"]["hits"])
    if total is None or total == -1:
        return count(shown, "hit")
    matches, open_ended = (
        (total["value"], total["relation"] == "gte") if isinstance(total, dict) else (total, False)
    )
    text = ("More than " if open_ended else "") + count(matches, "hit")
    return f"{text}, {shown:,} shown" if 0 < shown < matches else text


def hit_table(hits: list[Json], start: int = 0) -> Table:
    several = len({hit.get("_index") for hit in hits}) > 1
    rows = [
        (
            str(rank),
            hit["_index"] if several else "",
            hit.get("_id", ""),
            figure(hit.get("_score")),
            brief(hit.get("sort", [])),
            ", ".join(hit.get("matched_queries", ())),
            brief(hit.get("fields", {})),
            brief({name: len(inner["hits"]["hits"]) for name, inner in hit.get("inner_hits", {}).items()}),
            brief(hit.get("_source", {})),
        )
        for rank, hit in enumerate(hits, start + 1)
    ]
    return Table(("rank", "index", "id", "score", "sort", "matched", "fields", "inner hits", "source"), rows)


def brief(value: Any) -> str:
    """JSON with no quotes, and no brackets at the top."""
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_inner(held)}" for key, held in value.items())
    if isinstance(value, list):
        return ", ".join(map(_inner, value))
    return value if isinstance(value, str) else dumps(value).decode()


def _inner(value: Any) -> str:
    text = brief(value)
    return f"{{{text}}}" if isinstance(value, dict) else f"[{text}]" if isinstance(value, list) else text


def _results(holder: Json) -> tuple[_Result, ...]:
    named = (
        (name, held)
        for name, held in holder.items()
        if isinstance(held, dict) and name not in ("key", "meta")
    )
    return tuple(_result(name, held) for name, held in named)


def _result(name: str, result: Json) -> _Result:
    if "buckets" in result:
        buckets = result["buckets"]
        keyed = buckets.items() if isinstance(buckets, dict) else enumerate(buckets)
        parts = [_result(brief(each.get("key_as_string", each.get("key", key))), each) for key, each in keyed]
        if others := result.get("sum_other_doc_count"):
            parts.append(_Result("(others)", f"{others:,}"))
        return _Result(name, parts=tuple(parts))
    if "hits" in result and "hits" in result["hits"]:
        return _Result(name, value=", ".join(hit.get("_id", "") for hit in result["hits"]["hits"]))
    if "doc_count" in result:
        own = {
            key: held
            for key, held in result.items()
            if key not in _ABOUT_A_BUCKET and not isinstance(held, dict)
        }
        return _Result(name, f"{result['doc_count']:,}", brief(own), _results(result))
    return _Result(name, value=brief(result.get("value_as_string", result.get("value", result))))
