"""How a value differs from its snapshot, in sentences. With no difference, the two match."""

import difflib
import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from esplan.testing.golden.notation import Text, inline
from esplan.testing.golden.steadying import GENERATED, SCORES, USERS_OWN

_ROUNDING_ERROR = 2e-11  # One step of the last digit that is written.
_SHOWN = 70
_EXPLAINED = re.compile(r"( *)(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)( = .*)")


@dataclass(frozen=True)
class Place:
    """`subject` names the hits and buckets on the way here, and `path` goes on from the last of them."""

    score_tolerance: float
    tolerance: float = _ROUNDING_ERROR
    subject: str = ""
    path: str = ""

    def __str__(self) -> str:
        return ", ".join(filter(None, (self.subject, self.path))) or "the value"

    def key(self, key: str) -> "Place":
        tolerance = self.score_tolerance if key in SCORES else self.tolerance
        exact = key in USERS_OWN or not self.tolerance
        return replace(self, tolerance=0 if exact else tolerance, path=f"{self.path}.{key}".removeprefix("."))

    def member(self, name: str) -> "Place":
        where = "" if not self.subject and self.path in ("", "hits", "hits.hits") else f"{self}: "
        return replace(self, subject=where + name, path="")


def differences(old: Any, new: Any, score_tolerance: float) -> list[str]:
    return list(_compare(old, new, Place(score_tolerance)))


def _compare(old: Any, new: Any, place: Place) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        yield from _compare_objects(old, new, place)
    elif isinstance(old, list) and isinstance(new, list):
        ranked = place.tolerance and all(map(_is_ranked, old + new))
        yield from (_compare_rankings if ranked else _compare_lists)(old, new, place)
    elif isinstance(old, Text) and isinstance(new, Text):
        yield from _compare_texts(old, new, place)
    elif not _same(old, new, place.tolerance):
        yield f"{place} went from {_shown(old)} to {_shown(new)}"


def _same(old: Any, new: Any, tolerance: float) -> bool:
    if inline(old) == inline(new):
        return True
    if not (isinstance(old, float) and isinstance(new, float)):
        return False
    if tolerance == _ROUNDING_ERROR and old.is_integer() and new.is_integer():
        return False  # Such as two times, which were never rounded.
    return math.isclose(old, new, rel_tol=tolerance)


def _compare_objects(old: dict[str, Any], new: dict[str, Any], place: Place) -> Iterator[str]:
    """The hits come first, since pytest shows only the first lines."""
    for key in sorted(old | new, key=lambda key: key != "hits"):
        if key not in new:
            yield f"{place.key(key)} is gone; it was {_shown(old[key])}"
        elif key not in old:
            yield f"{place.key(key)} is new: {_shown(new[key])}"
        else:
            yield from _compare(old[key], new[key], place.key(key))


def _compare_lists(old: list[Any], new: list[Any], place: Place) -> Iterator[str]:
    if len(old) != len(new):
        yield f"{place} went from {len(old)} to {len(new)} items: {_shown(old)} to {_shown(new)}"
    else:
        for number, pair in enumerate(zip(old, new, strict=True)):
            yield from _compare(*pair, replace(place, path=f"{place.path}[{number}]"))


def _is_ranked(item: Any) -> bool:
    return isinstance(item, dict) and ("_id" in item or item.keys() >= {"key", "doc_count"})


def _compare_rankings(old: list[Any], new: list[Any], place: Place) -> Iterator[str]:
    several = len({item.get("_index") for item in old + new}) > 1
    before, after = _ranks(old, several), _ranks(new, several)
    for name in (name for name in before if name not in after):
        yield f"{place.member(name)} dropped out; it was {_ordinal(before[name])}"
    for name in (name for name in after if name not in before):
        yield f"{place.member(name)} came in {_ordinal(after[name])}"
    kept = [name for name in after if name in before]
    for name in sorted(kept, key=lambda name: -abs(after[name] - before[name])):
        if before[name] != after[name]:
            verb = "fell" if after[name] > before[name] else "rose"
            yield f"{place.member(name)} {verb} from {_ordinal(before[name])} to {_ordinal(after[name])}"
    for name in kept:
        yield from _compare(old[before[name] - 1], new[after[name] - 1], place.member(name))


def _ranks(items: list[Any], with_index: bool) -> dict[str, int]:
    ranks, seen = {}, Counter[str]()
    for rank, item in enumerate(items, 1):
        name = _name(item) + (f" of {item.get('_index')}" if with_index else "")
        seen[name] += 1
        ranks[name if seen[name] == 1 else f"{name} (the {_ordinal(seen[name])} so named)"] = rank
    return ranks


def _name(item: dict[str, Any]) -> str:
    if "_id" not in item:
        return f"bucket {_shown(item.get('key_as_string', item['key']))}"
    name = f"doc {_shown(item['_source']) if item['_id'] == GENERATED and '_source' in item else item['_id']}"
    return f"{name} at offset {item['_nested'].get('offset')}" if "_nested" in item else name


def _compare_texts(old: str, new: str, place: Place) -> Iterator[str]:
    before, after = old.splitlines(), new.splitlines()
    for number, (was, line) in enumerate(zip(before, after, strict=False)):
        if _same_but_for_rounding(was, line, place.score_tolerance):
            after[number] = was
    if before != after:
        yield f"{place if place.subject or place.path else 'the text'} changed:"
        lines = [*difflib.unified_diff(before, after, n=1, lineterm="")][3:]
        yield from ("  ..." if line.startswith("@@") else f"{line[0]} {line[1:]}" for line in lines)


def _same_but_for_rounding(old: str, new: str, tolerance: float) -> bool:
    """For the lines of an explanation, which start with a number."""
    before, after = _EXPLAINED.fullmatch(old), _EXPLAINED.fullmatch(new)
    if not before or not after or before.group(1, 3) != after.group(1, 3):
        return False
    return "." in before[2] and _same(float(before[2]), float(after[2]), tolerance)


def _ordinal(number: int) -> str:
    suffix = "th" if 11 <= number % 100 <= 13 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{suffix}"


def _shown(value: Any) -> str:
    text = inline(value)
    return text if len(text) <= _SHOWN else f"{text[:_SHOWN]}..."
