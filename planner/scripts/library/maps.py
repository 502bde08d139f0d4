"""Maps. They keep their keys in the order of insertion."""

from collections.abc import Callable
from typing import Any

from esplan.planner.scripts.budget import budget
from esplan.planner.scripts.library.collections import contains, store
from esplan.planner.scripts.members import Callback, method, methods, static
from esplan.planner.scripts.values import JavaObject, JavaSet, cannot_cast, join


class Entry(JavaObject):
    java_types = ("Map.Entry",)

    def __init__(self, owner: dict[Any, Any], key: Any) -> None:
        self.owner, self.key, self.value = owner, key, owner[key]

    def __str__(self) -> str:
        return join("=", (self.key, self.value))

    def set_value(self, value: Any) -> Any:
        self.value = value
        return _put(self.owner, self.key, value)


class View(JavaSet):
    """A map's keys, values or entries when it was asked for them. Removing one removes it from the map."""

    def __init__(self, owner: dict[Any, Any], pick: Callable[[Any], Any]) -> None:
        budget.allocate_slots(2 * len(owner))
        self.owner, self.picked = owner, {key: pick(key) for key in owner}

    def __iter__(self) -> Any:
        return iter(self.picked.values())

    def __len__(self) -> int:
        return len(self.picked)

    def __contains__(self, item: Any) -> bool:
        return contains(list(self), item)

    def remove_where(self, unwanted: Callable[[Any], bool]) -> bool:
        keys = [key for key, item in self.picked.items() if unwanted(item)]
        for key in keys:
            del self.picked[key]
            self.owner.pop(key, None)
        return bool(keys)


@method(dict, "put")
def _put(owner: Any, key: Any, value: Any) -> Any:
    old = owner.get(key)
    store(owner, key, value)
    return old


@method(dict, "putAll")
def _put_all(owner: Any, other: Any) -> None:
    if type(other) is not dict:
        raise cannot_cast(other, "Map")
    budget.allocate_slots(2 * len(other))
    owner.update(other)


def _keep(owner: Any, key: Any, value: Any) -> Any:
    """A function that returns null removes its key."""
    if value is None:
        owner.pop(key, None)
    else:
        store(owner, key, value)
    return value


@method(dict, "compute")
def _compute(owner: Any, key: Any, function: Callback) -> Any:
    return _keep(owner, key, function(key, owner.get(key)))


@method(dict, "computeIfAbsent")
def _compute_if_absent(owner: Any, key: Any, function: Callback) -> Any:
    return _keep(owner, key, function(key)) if owner.get(key) is None else owner[key]


@method(dict, "computeIfPresent")
def _compute_if_present(owner: Any, key: Any, function: Callback) -> Any:
    return None if owner.get(key) is None else _compute(owner, key, function)


@method(dict, "merge")
def _merge(owner: Any, key: Any, value: Any, function: Callback) -> Any:
    return _keep(owner, key, value if owner.get(key) is None else function(owner[key], value))


@method(dict, "forEach each")
def _for_each(owner: Any, action: Callback) -> None:
    for key, value in list(owner.items()):
        action(key, value)


@static("HashMap.new LinkedHashMap.new Collections.emptyMap Collections.unmodifiableMap")
def _new_map(source: Any = 0) -> dict[Any, Any]:
    """A number is only a capacity."""
    copy: dict[Any, Any] = {}
    _put_all(copy, source if type(source) is dict else {})
    return copy


methods(Entry, getKey=lambda entry: entry.key, getValue=lambda entry: entry.value, setValue=Entry.set_value)
methods(
    dict,
    get=lambda owner, key: owner.get(key),
    getOrDefault=lambda owner, key, default: owner.get(key, default),
    containsKey=lambda owner, key: key in owner,
    containsValue=lambda owner, value: contains(list(owner.values()), value),
    remove=lambda owner, key: owner.pop(key, None),
    putIfAbsent=lambda owner, key, value: _put(owner, key, value) if owner.get(key) is None else owner[key],
    replace=lambda owner, key, value: _put(owner, key, value) if key in owner else None,
    keySet=lambda owner: View(owner, lambda key: key),
    values=lambda owner: View(owner, owner.get),
    entrySet=lambda owner: View(owner, lambda key: Entry(owner, key)),
)
