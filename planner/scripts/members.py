"""The methods, functions and constants that a script may name. It can reach nothing else.

The modules of `library` register plain functions here. A parameter's annotation says how its
argument is converted: `int`, `float`, `str` and `bool` to Python's own, `Doubles` to a double that
may be `Lanes`, `Varying` not at all, and anything else to a value on which all documents agree.
"""

import inspect
from collections.abc import Callable
from functools import cache, cached_property
from typing import Annotated, Any, TypeAlias, TypeVar

from esplan.grammar.faults import did_you_mean
from esplan.grammar.painless.faults import Thrown
from esplan.grammar.painless.types import UNSUPPORTED_MEMBERS
from esplan.planner.scripts.budget import budget
from esplan.planner.scripts.casts import caster
from esplan.planner.scripts.lanes import type_of, uniform
from esplan.planner.scripts.values import JavaObject, box, cannot_cast, type_name
from esplan.runtime.errors import Unsupported
from esplan.runtime.plugins import import_submodules

F = TypeVar("F", bound=Callable[..., Any])

Doubles: TypeAlias = Annotated[Any, "a double, or lanes of them"]
Varying: TypeAlias = Annotated[Any, "any value, or lanes of them"]


class Callback(JavaObject):
    """A lambda or a method reference."""

    java_types = ("Function",)

    def __init__(self, call: Callable[..., Any]) -> None:
        self.call = call

    def __call__(self, *arguments: Any) -> Any:
        return box(uniform(self.call(*arguments)))


def _converter(annotation: Any) -> Callable[[Any], Any]:
    if annotation == Varying:
        return lambda value: value
    if annotation == Doubles:
        return caster("double")
    if annotation in (int, float):
        widen = caster("long" if annotation is int else "double")
        return lambda value: annotation(uniform(widen(value)))
    if annotation in (str, bool) or (isinstance(annotation, type) and issubclass(annotation, JavaObject)):
        expected = {str: "String", bool: "boolean"}.get(annotation) or annotation.__name__

        def check(value: Any) -> Any:
            if not issubclass(type_of(value), annotation):
                raise cannot_cast(value, expected)
            return uniform(value)

        return check
    return uniform


class Native:
    """A registered function. If it `binds` a variable of the script, that is its first argument."""

    def __init__(self, function: Callable[..., Any], binds: str | None = None) -> None:
        self.function, self.binds = function, binds

    @cached_property
    def _parameters(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.function).parameters.values())

    @cached_property
    def _converters(self) -> list[Callable[[Any], Any]]:
        return [_converter(parameter.annotation) for parameter in self._parameters]

    def accepts(self, count: int) -> bool:
        required = sum(parameter.default is parameter.empty for parameter in self._parameters)
        return required <= count + bool(self.binds) <= len(self._parameters)

    def __call__(self, *arguments: Any) -> Any:
        result = self.function(*[fit(value) for fit, value in zip(self._converters, arguments, strict=False)])
        if type(result) is str:
            budget.allocate(len(result))
        return box(result)


_methods: dict[str, dict[type, list[Native]]] = {}
_statics: dict[tuple[str, str], list[Native]] = {}
CONSTANTS: dict[tuple[str, str], Any] = {}


def method(owners: type | tuple[type, ...], names: str) -> Callable[[F], F]:
    """Register a function, whose first parameter is the receiver, under each of `names`."""

    def register(function: F) -> F:
        for name in names.split():
            for owner in owners if isinstance(owners, tuple) else (owners,):
                _methods.setdefault(name, {}).setdefault(owner, []).append(Native(function))
        return function

    return register


def static(names: str, binds: str | None = None) -> Callable[[F], F]:
    """Register a function under names such as `Math.log`, `HashMap.new` or, with no class, `emit`."""

    def register(function: F) -> F:
        for qualified in names.split():
            owner, _, name = qualified.rpartition(".")
            _statics.setdefault((owner, name), []).append(Native(function, binds))
        return function

    return register


def methods(owners: type | tuple[type, ...], **functions: Callable[..., Any]) -> None:
    for name, function in functions.items():
        method(owners, name)(function)


@cache
def load_library() -> None:
    import_submodules("esplan.planner.scripts.library")


def _unknown(what: str, name: str, count: int, known: Any) -> Exception:
    if name.rpartition(".")[2] in UNSUPPORTED_MEMBERS:
        return Unsupported(f"the Painless method [{name}]")
    message = (
        f"{what} [{name}] with [{count}] arguments is unknown, or outside the Painless that esplan runs."
    )
    return Thrown(message, help=did_you_mean(name, [other for other in known if other != name]))


def find_static(owner: str, name: str, count: int) -> Native:
    for native in _statics.get((owner, name), ()):
        if native.accepts(count):
            return native
    siblings = (f"{owner}.{other}".lstrip(".") for cls, other in _statics if cls == owner)
    raise _unknown("The call", f"{owner}.{name}".lstrip("."), count, siblings)


def has_static(owner: str, name: str, count: int) -> bool:
    return any(native.accepts(count) for native in _statics.get((owner, name), ()))


def require_method(name: str, count: int) -> None:
    """Refuse a method that no type has. Which type is meant shows only when the script runs."""
    if not any(
        native.accepts(count + 1) for natives in _methods.get(name, {}).values() for native in natives
    ):
        raise _unknown("The method", name, count, _methods)


@cache
def _find_method(kind: type, name: str, count: int) -> Native | None:
    by_owner = _methods.get(name, {})
    return next((n for owner in kind.__mro__ for n in by_owner.get(owner, ()) if n.accepts(count + 1)), None)


def call_method(receiver: Any, name: str, *arguments: Any) -> Any:
    if receiver is None:
        raise Thrown(f"cannot access method/field [{name}] from a null def reference", "NullPointerException")
    native = _find_method(type_of(receiver), name, len(arguments))
    if native is None:
        raise Thrown(f"dynamic method [{type_name(receiver)}, {name}/{len(arguments)}] not found")
    return native(receiver, *arguments)


def field_reader(name: str) -> Callable[[Any], Any]:
    """`x.name` is a getter's result or else, in a map, the value under that key."""
    title = name[0].upper() + name[1:]
    getters = [getter for getter in (f"get{title}", f"is{title}") if getter in _methods]

    def read(receiver: Any) -> Any:
        kind = type_of(receiver)
        for getter in getters:
            if native := _find_method(kind, getter, 0):
                return native(receiver)
        if kind is dict:
            return receiver.get(name)
        if receiver is None or (isinstance(receiver, JavaObject) and "Map" in receiver.java_types):
            return call_method(receiver, "get" if receiver else name, name)
        raise Thrown(f"dynamic getter [{type_name(receiver)}, {name}] not found")

    return read
