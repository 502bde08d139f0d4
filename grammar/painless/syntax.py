"""The syntax tree. `offset` is where a node stands in the source; a type is its name, such as `int[]`."""

from __future__ import annotations

from typing import NamedTuple, TypeAlias


class Literal(NamedTuple):
    offset: int
    type: str
    value: bool | int | float | str | None


class Regex(NamedTuple):
    offset: int
    pattern: str
    flags: str


class Name(NamedTuple):
    offset: int
    name: str


class Unary(NamedTuple):
    offset: int
    operator: str
    operand: Expression


class Binary(NamedTuple):
    offset: int
    operator: str
    left: Expression
    right: Expression


class Conditional(NamedTuple):
    offset: int
    condition: Expression
    then: Expression
    otherwise: Expression


class Assign(NamedTuple):
    """`operator` is the `+` of `+=` and `++`. `x++` is the one that `yields_old`."""

    offset: int
    target: Expression
    operator: str | None
    value: Expression
    yields_old: bool = False


class Cast(NamedTuple):
    offset: int
    type: str
    operand: Expression


class InstanceOf(NamedTuple):
    offset: int
    operand: Expression
    type: str


class Member(NamedTuple):
    """A field of an object or, with `arguments`, a call of its method."""

    offset: int
    receiver: Expression
    name: str
    arguments: tuple[Expression, ...] | None
    null_safe: bool


class Static(NamedTuple):
    """A constant or, with `arguments`, a call. A constructor is `new`; a bare function has no `owner`."""

    offset: int
    owner: str
    name: str
    arguments: tuple[Expression, ...] | None


class Index(NamedTuple):
    offset: int
    receiver: Expression
    key: Expression


class ListOf(NamedTuple):
    """A list or, with the type of its elements, an array."""

    offset: int
    items: tuple[Expression, ...]
    element: str | None = None


class MapOf(NamedTuple):
    offset: int
    entries: tuple[tuple[Expression, Expression], ...]


class SizedArray(NamedTuple):
    offset: int
    element: str
    sizes: tuple[Expression, ...]


class Parameter(NamedTuple):
    type: str
    name: str


class Lambda(NamedTuple):
    offset: int
    parameters: tuple[Parameter, ...]
    body: Statement


class Reference(NamedTuple):
    offset: int
    owner: str
    name: str


class Evaluate(NamedTuple):
    offset: int
    expression: Expression


class Declare(NamedTuple):
    offset: int
    type: str
    variables: tuple[tuple[str, Expression | None], ...]


class Block(NamedTuple):
    offset: int
    statements: tuple[Statement, ...]


class If(NamedTuple):
    offset: int
    condition: Expression
    then: Statement
    otherwise: Statement | None


class Loop(NamedTuple):
    """`while`, `do` and the `for` with three parts."""

    offset: int
    start: Statement | None
    condition: Expression | None
    step: Expression | None
    body: Statement
    tests_first: bool = True


class ForEach(NamedTuple):
    offset: int
    variable: Parameter
    iterable: Expression
    body: Statement


class Try(NamedTuple):
    offset: int
    body: Block
    catches: tuple[tuple[Parameter, Block], ...]


class Return(NamedTuple):
    offset: int
    value: Expression | None


class Throw(NamedTuple):
    offset: int
    value: Expression


class Jump(NamedTuple):
    offset: int
    keyword: str


class Function(NamedTuple):
    offset: int
    returns: str
    name: str
    parameters: tuple[Parameter, ...]
    body: Block


class Source(NamedTuple):
    functions: tuple[Function, ...]
    body: Block


Expression: TypeAlias = (
    Literal | Regex | Name | Unary | Binary | Conditional | Assign | Cast | InstanceOf | Member | Static
    | Index | ListOf | MapOf | SizedArray | Lambda | Reference
)  # fmt: skip
Statement: TypeAlias = Evaluate | Declare | Block | If | Loop | ForEach | Try | Return | Throw | Jump
