"""A request with its faulty parts cut out, which still knows where each remaining part stood."""

from typing import Any

from esplan.grammar.faults import present_steps
from esplan.runtime.errors import JsonPath

# A fault in the first key may only be due to a part of the second being gone.
_DEPENDS_ON = {"search_after": "sort", "collapse": "sort"}


class Pruned:
    def __init__(self, body: Any) -> None:
        self.body = body
        self.nothing_left = False
        self._cuts: list[JsonPath] = []
        """Each as a path in the body of its time."""
        self._gone: list[JsonPath] = []
        """The same, as paths in the first body."""

    def cut(self, places: list[JsonPath]) -> None:
        """The first body is left as it is."""
        present = {present_steps(self.body, at) for at in places}
        self.nothing_left = present == {()}
        for at in sorted(present - {()}, key=_order, reverse=True):
            self._gone.append(self.original(at))
            self._cuts.append(at)
            self.body = _without(self.body, at)

    def original(self, at: JsonPath) -> JsonPath:
        for *array, index in reversed(self._cuts):
            step = at[len(array)] if len(at) > len(array) and list(at[: len(array)]) == array else None
            if isinstance(step, int) and isinstance(index, int) and step >= index:
                at = (*array, step + 1, *at[len(array) + 1 :])
        return at

    def is_whole(self, at: JsonPath) -> bool:
        """Whether nothing was cut from what stood at this path of the first body."""
        return not any(gone[: len(at)] == at for gone in self._gone)

    def explains(self, at: JsonPath, message: str) -> bool:
        """Whether a fault at this path of the first body may come from a cut."""
        if not self.is_whole(at) or (at and not self.is_whole((_DEPENDS_ON.get(str(at[0]), ""),))):
            return True
        return any(_names_aggregation(gone) and f"[{gone[-1]}" in message for gone in self._gone)


def _names_aggregation(at: JsonPath) -> bool:
    return at[-2:-1] in (("aggs",), ("aggregations",))


def _order(at: JsonPath) -> list[tuple[bool, str | int]]:
    return [(isinstance(step, int), step) for step in at]


def _without(json: Any, at: JsonPath) -> Any:
    copy = json.copy()
    if len(at) == 1:
        del copy[at[0]]
    else:
        copy[at[0]] = _without(json[at[0]], at[1:])
    return copy
