"""Names while a script is compiled. At run time a variable is a slot of a list, the frame."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from esplan.grammar.faults import did_you_mean
from esplan.grammar.painless import syntax as s
from esplan.grammar.painless.faults import Thrown
from esplan.planner.scripts.operators import PROMOTED
from esplan.planner.scripts.values import NUMBERS
from esplan.runtime.errors import Unsupported

Frame: TypeAlias = list[Any]
Code: TypeAlias = Callable[[Frame], Any]

_NUMBER_NAMES = {kind: name for name, kind in NUMBERS.items()}
_TESTS = frozenset({"<", "<=", ">", ">=", "==", "!=", "===", "!==", "&&", "||", "=~", "==~"})


class Variable(NamedTuple):
    slot: int
    type: str


@dataclass(slots=True)
class Routine:
    """A function of the script. `call` is set once its body is compiled, which may be after its callers."""

    returns: str
    call: Callable[..., Any] = field(init=False)


@dataclass(slots=True)
class Scope:
    """The variables of the script's body, or of one of its functions."""

    routines: dict[tuple[str, int], Routine]
    returns: str = "def"
    variables: dict[str, Variable] = field(default_factory=dict)
    slots: int = 0
    read_only_below: int = 0
    """Slots below this one hold the script's inputs, or what a lambda has captured."""
    in_loop: bool = False
    used: set[str] = field(default_factory=set)
    _types: dict[int, str] = field(default_factory=dict)

    def declare(self, name: str, type: str) -> int:
        if name in self.variables:
            raise Thrown(f"variable [{name}] is already defined")
        self.variables[name] = Variable(self.slots, type)
        self.slots += 1
        return self.slots - 1

    def find(self, name: str) -> Variable:
        if name == "_termStats":
            raise Unsupported("[_termStats] in a script")
        if name not in self.variables:
            raise Thrown(f"cannot resolve symbol [{name}]", help=did_you_mean(name, self.variables))
        self.used.add(name)
        return self.variables[name]

    @contextmanager
    def block(self) -> Iterator[None]:
        """What is declared or changed inside ends with the block."""
        outer = dict(self.variables), self.returns, self.read_only_below, self.in_loop
        yield
        self.variables, self.returns, self.read_only_below, self.in_loop = outer

    def static_type(self, node: s.Expression) -> str:
        """An expression's type as far as the source shows it, and otherwise `def`."""
        if id(node) not in self._types:
            self._types[id(node)] = self._infer(node)
        return self._types[id(node)]

    def _infer(self, node: s.Expression) -> str:
        match node:
            case s.Literal(type=declared) | s.Cast(type=declared):
                return declared
            case s.Name(name=name) if name in self.variables:
                return self.variables[name].type
            case s.InstanceOf() | s.Unary(operator="!"):
                return "boolean"
            case s.Unary(operand=operand) | s.Binary(operator="<<" | ">>" | ">>>", left=operand):
                return _promoted(self.static_type(operand), "int")
            case s.Binary(operator=operator) if operator in _TESTS:
                return "boolean"
            case s.Binary(left=left, right=right) | s.Conditional(then=left, otherwise=right):
                types = self.static_type(left), self.static_type(right)
                if isinstance(node, s.Conditional) and len(set(types)) == 1:
                    return types[0]
                return _promoted(*types)
            case s.Static(owner="Math" | "StrictMath", name=name):
                return "long" if name == "round" else "double"
            case s.Static(owner="", name=name, arguments=tuple(given)) if (name, len(given)) in self.routines:
                return self.routines[name, len(given)].returns
            case s.Member(name="size" | "length", arguments=(), null_safe=False):
                return "int" if self.static_type(node.receiver) != "def" else "def"
        return "def"


def _promoted(left: str, right: str) -> str:
    if left in NUMBERS and right in NUMBERS:
        return _NUMBER_NAMES[PROMOTED[NUMBERS[left], NUMBERS[right]]]
    return "def"
