"""A request with its faulty parts cut out, which still knows where each remaining part stood."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from esplan.grammar.faults import present_steps
from esplan.runtime.errors import JsonPath

# A fault in the first key may only be due to a part of the second being gone.
_DEPENDS_ON: dict[str | int, str] = {"search_after": "sort"}


class Pruned(NamedTuple):
    body: Any
    cuts: tuple[JsonPath, ...] = ()
    """Each as a path in the body of its time."""
    gone: tuple[JsonPath, ...] = ()
    """The same, as paths in the first body."""

    def without(self, places: Iterable[JsonPath]) -> "Pruned":
        """The root cannot be cut, so with no other place this is the same object."""
        pruned = self
        for at in sorted({present_steps(self.body, at) for at in places} - {()}, key=_order, reverse=True):
            pruned = Pruned(_without(pruned.body, at), (*pruned.cuts, at), (*pruned.gone, self.original(at)))
        return pruned

    def original(self, at: JsonPath) -> JsonPath:
        for *array, index in reversed(self.cuts):
            step = at[len(array)] if len(at) > len(array) and list(at[: len(array)]) == array else None
            if isinstance(step, int) and isinstance(index, int) and step >= index:
                at = (*array, step + 1, *at[len(array) + 1 :])
        return at

    def is_whole(self, at: JsonPath) -> bool:
        """Whether nothing was cut from what stands at this path."""
        at = self.original(at)
        return not any(gone[: len(at)] == at for gone in self.gone)

    def explains(self, at: JsonPath, message: str) -> bool:
        """Whether a fault at this path may come from a cut."""
        if not self.is_whole(at) or (
            at and at[0] in _DEPENDS_ON and not self.is_whole((_DEPENDS_ON[at[0]],))
        ):
            return True
        names = [gone[-1] for gone in self.gone if gone[-2:-1] in (("aggs",), ("aggregations",))]
        return any(f"[{name}{end}" in message for name in names for end in "].>[")


def _order(at: JsonPath) -> list[tuple[bool, str | int]]:
    return [(isinstance(step, int), step) for step in at]


def _without(json: Any, at: JsonPath) -> Any:
    copy = json.copy()
    if len(at) == 1:
        del copy[at[0]]
    else:
        copy[at[0]] = _without(json[at[0]], at[1:])
    return copy
