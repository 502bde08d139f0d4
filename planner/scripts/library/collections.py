"""Lists, arrays and sets, and the brackets that reach into them."""

from collections.abc import Callable
from functools import cmp_to_key
from typing import Any

from esplan.grammar.painless.faults import Thrown
from esplan.planner.scripts.budget import budget
from esplan.planner.scripts.casts import caster
from esplan.planner.scripts.library.documents import Document, FieldValues
from esplan.planner.scripts.library.objects import compare
from esplan.planner.scripts.members import Callback, method, methods, static
from esplan.planner.scripts.operators import truth
from esplan.planner.scripts.values import (
    JavaArray,
    JavaObject,
    JavaSet,
    cannot_cast,
    elements,
    equals,
    to_text,
)

SEQUENCES = (list, FieldValues)
COLLECTIONS = (*SEQUENCES, JavaSet)
_as_int = caster("int")


def load(container: Any, key: Any) -> Any:
    """`container[key]`. A negative index counts from the end."""
    if isinstance(container, dict | Document):
        return container.get(key)
    if not isinstance(container, SEQUENCES):
        raise cannot_cast(container, "List")
    index = int(_as_int(key))
    return _get(container, index + len(container) if index < 0 else index)


def store(container: Any, key: Any, value: Any) -> None:
    if type(container) is dict:
        budget.allocate_slots(2)
        container[key] = value
    elif isinstance(container, list):
        index = int(_as_int(key))
        _set(container, index + len(container) if index < 0 else index, value)
    else:
        raise cannot_cast(container, "Map")


def _checked(index: int, length: int) -> int:
    if not 0 <= index < length:
        raise Thrown(f"Index {index} out of bounds for length {length}", "IndexOutOfBoundsException")
    return index


@method(SEQUENCES, "get")
def _get(items: Any, index: int) -> Any:
    return items[_checked(index, len(items))] if isinstance(items, list) else items.get(index)


@method(list, "set")
def _set(items: Any, index: int, value: Any) -> Any:
    old = _get(items, index)
    items[index] = caster(items.element)(value) if type(items) is JavaArray else value
    return old


@method((list, JavaSet), "add")
def _add(collection: Any, value: Any) -> bool:
    return _add_all(collection, [value])


@method(list, "add")
def _insert(items: Any, index: int, value: Any) -> None:
    budget.allocate_slots(1)
    items.insert(_checked(index, len(items) + 1), value)


@method((list, JavaSet), "addAll")
def _add_all(collection: Any, values: Any) -> bool:
    before, added = len(collection), elements(values)
    budget.allocate_slots(len(added))
    if isinstance(collection, list):
        collection.extend(added)
    elif type(collection) is not JavaSet:
        raise Thrown("A map's view cannot be added to.", "UnsupportedOperationException")
    else:
        collection.members.update(dict.fromkeys(added))
    return len(collection) > before


@method(list, "remove")
def _remove_at(items: Any, index: int) -> Any:
    return items.pop(_checked(index, len(items)))


@method(JavaSet, "remove")
def _remove(collection: JavaSet, value: Any) -> bool:
    if type(collection) is JavaSet:
        return collection.members.pop(value, collection) is None
    return _remove_where(collection, lambda item: equals(item, value))


def _remove_where(collection: Any, unwanted: Callable[[Any], bool]) -> bool:
    budget.work(len(collection))
    if isinstance(collection, JavaSet):
        return collection.remove_where(unwanted)
    before, collection[:] = len(collection), [item for item in elements(collection) if not unwanted(item)]
    return len(collection) < before


@method((list, JavaSet), "removeIf")
def _remove_if(collection: Any, unwanted: Callback) -> bool:
    return _remove_where(collection, lambda item: truth(unwanted(item)))


@method((list, JavaSet, dict), "clear")
def _clear(collection: Any) -> None:
    if isinstance(collection, JavaSet):
        collection.remove_where(lambda item: True)
    else:
        collection.clear()


@method(SEQUENCES, "indexOf")
def _index_of(items: Any, value: Any) -> int:
    candidates = items if type(items) is list else elements(items)
    budget.work(len(candidates) // 4)
    return next((index for index, item in enumerate(candidates) if equals(item, value)), -1)


@method(SEQUENCES, "lastIndexOf")
def _last_index_of(items: Any, value: Any) -> int:
    index = _index_of(elements(items)[::-1], value)
    return index if index < 0 else len(items) - 1 - index


@method(COLLECTIONS, "contains")
def contains(collection: Any, value: Any) -> bool:
    return value in collection if isinstance(collection, JavaSet) else _index_of(collection, value) >= 0


@method(SEQUENCES, "subList")
def _sub_list(items: Any, start: int, end: int) -> list[Any]:
    return elements(items)[_checked(start, _checked(end, len(items) + 1) + 1) : end]


def order_by(comparator: Any = None) -> Callable[[Any], Any]:
    """A sort key from a comparator. Null is the natural order."""
    if comparator is not None and not isinstance(comparator, Callback):
        raise cannot_cast(comparator, "Comparator")

    def compare_two(left: Any, right: Any) -> int:
        budget.work()
        return compare(left, right) if comparator is None else int(_as_int(comparator(left, right)))

    return cmp_to_key(compare_two)


@static("Collections.sort Arrays.sort")
@method(list, "sort")
def _sort(items: Any, comparator: Any = None) -> None:
    items[:] = sorted(elements(items), key=order_by(comparator))


@static("Collections.reverse")
def _reverse(items: Any) -> None:
    items[:] = elements(items)[::-1]


@static("ArrayList.new LinkedList.new")
def _new_list(source: Any = 0) -> list[Any]:
    """A number is only a capacity."""
    return elements(source) if isinstance(source, COLLECTIONS) else []


class Cursor(JavaObject):
    java_types = ("Iterator",)

    def __init__(self, collection: Any) -> None:
        self.collection, self.ahead = collection, elements(collection)[::-1]
        self.last: Any = None

    def advance(self) -> Any:
        if not self.ahead:
            raise Thrown("The iterator has no more elements.", "NoSuchElementException")
        self.last = self.ahead.pop()
        return self.last

    def remove(self) -> None:
        if type(self.collection) is list:
            _remove_at(self.collection, len(self.collection) - len(self.ahead) - 1)
        else:
            _remove_where(self.collection, lambda item: item is self.last)


methods(Cursor, hasNext=lambda cursor: bool(cursor.ahead), next=Cursor.advance, remove=Cursor.remove)
methods((list, JavaSet, dict), size=lambda items: len(items), isEmpty=lambda items: not len(items))
method(list, "getLength")(lambda items: len(items))
methods(
    (list, JavaSet),
    removeAll=lambda items, others: _remove_where(items, lambda item: contains(others, item)),
    retainAll=lambda items, others: _remove_where(items, lambda item: not contains(others, item)),
)
methods(
    COLLECTIONS,
    containsAll=lambda items, others: all(contains(items, other) for other in elements(others)),
    iterator=Cursor,
    toArray=lambda items: JavaArray("Object", elements(items)),
)
static("HashSet.new LinkedHashSet.new")(lambda source=0: JavaSet(_new_list(source)))
static("Arrays.asList Collections.unmodifiableList")(lambda items: elements(items))
static("Arrays.toString")(to_text)
static("Collections.emptyList")(list)
static("Collections.singletonList")(lambda item: [item])
static("Collections.singleton")(lambda item: JavaSet([item]))
static("Collections.max")(lambda items, comparator=None: max(elements(items), key=order_by(comparator)))
static("Collections.min")(lambda items, comparator=None: min(elements(items), key=order_by(comparator)))
static("Collections.frequency")(lambda items, value: sum(equals(item, value) for item in elements(items)))
static("Comparator.naturalOrder")(lambda: Callback(lambda left, right: compare(left, right)))
static("Comparator.reverseOrder Collections.reverseOrder")(
    lambda: Callback(lambda left, right: compare(right, left))
)


@static("Comparator.comparing Comparator.comparingInt Comparator.comparingLong Comparator.comparingDouble")
def _comparing(key: Callback) -> Callback:
    return Callback(lambda left, right: compare(key(left), key(right)))


@method(Callback, "reversed")
def _reversed(comparator: Callback) -> Callback:
    return Callback(lambda left, right: comparator(right, left))
