"""Statements to closures, which return None to go on, or else why to stop."""

from functools import singledispatch
from typing import Any

from esplan.grammar.painless import syntax as s
from esplan.grammar.painless.faults import Thrown
from esplan.planner.scripts.budget import LIMIT, budget
from esplan.planner.scripts.casts import caster, default_value
from esplan.planner.scripts.expressions import compile_as, compile_expression
from esplan.planner.scripts.library.objects import JavaException
from esplan.planner.scripts.operators import truth
from esplan.planner.scripts.scope import Code, Frame, Scope
from esplan.planner.scripts.values import cannot_cast, elements
from esplan.runtime.errors import EsplanError

BREAK, CONTINUE = "break", "continue"  # `return` stops with a tuple that holds its value.

# Python's own complaints about a library function's arguments, by the Java exception that they stand for.
_JAVA_KINDS: dict[type[Exception], str] = {
    IndexError: "IndexOutOfBoundsException",
    ArithmeticError: "ArithmeticException",
    TypeError: "ClassCastException",
    AttributeError: "ClassCastException",
    ValueError: "IllegalArgumentException",
    EsplanError: "IllegalArgumentException",
    RecursionError: LIMIT,
}
_FAULTS: tuple[type[Exception], ...] = (Thrown, *_JAVA_KINDS)
_VALUES_ONLY = (
    s.Literal,
    s.Regex,
    s.Name,
    s.Unary,
    s.Binary,
    s.Conditional,
    s.Cast,
    s.Index,
    s.ListOf,
    s.MapOf,
)


def _as_thrown(error: Exception, offset: int) -> Thrown:
    if isinstance(error, EsplanError) and error.code == "bad-date":
        error = Thrown(error.reason, "DateTimeParseException")
    elif not isinstance(error, Thrown):
        error = Thrown(str(error), next(kind for cls, kind in _JAVA_KINDS.items() if isinstance(error, cls)))
    error.offset = offset if error.offset is None else error.offset
    return error


def compile_statement(node: s.Statement, scope: Scope, last: bool = False) -> Code:
    """An expression that stands `last` in a script or a function is what it returns."""
    try:
        return _statement(node, scope, last)
    except Thrown as fault:
        raise _as_thrown(fault, node.offset) from None


def _nested(node: s.Statement, scope: Scope, last: bool = False) -> Code:
    with scope.block():
        return compile_statement(node, scope, last)


@singledispatch
def _statement(node: Any, scope: Scope, last: bool) -> Code:
    raise TypeError(f"no compiler for {type(node).__name__}")


@_statement.register
def _(node: s.Block, scope: Scope, last: bool) -> Code:
    with scope.block():
        steps = [
            (compile_statement(child, scope, last and child is node.statements[-1]), child.offset)
            for child in node.statements
        ]

    def run(frame: Frame) -> Any:
        for step, offset in steps:
            try:
                stop = step(frame)
            except _FAULTS as error:
                raise _as_thrown(error, offset) from None
            if stop is not None:
                return stop
        return None

    return run


@_statement.register
def _(node: s.Evaluate, scope: Scope, last: bool) -> Code:
    if last and scope.returns != "void":
        return _statement(s.Return(node.offset, node.expression), scope, last)
    code = compile_expression(node.expression, scope)
    if isinstance(node.expression, _VALUES_ONLY):
        raise Thrown("not a statement: its result is not used")

    def run(frame: Frame) -> None:
        code(frame)

    return run


@_statement.register
def _(node: s.Return, scope: Scope, last: bool) -> Code:
    value = compile_as(node.value, scope.returns, scope) if node.value else lambda frame: None
    return lambda frame: (value(frame),)


@_statement.register
def _(node: s.Declare, scope: Scope, last: bool) -> Code:
    default, assignments = default_value(node.type), []
    for name, initial in node.variables:
        value = compile_as(initial, node.type, scope) if initial else lambda frame: default
        assignments.append((scope.declare(name, node.type), value))

    def run(frame: Frame) -> None:
        for slot, value in assignments:
            frame[slot] = value(frame)

    return run


@_statement.register
def _(node: s.If, scope: Scope, last: bool) -> Code:
    condition, then = compile_as(node.condition, "boolean", scope), _nested(node.then, scope, last)
    otherwise = _nested(node.otherwise, scope, last) if node.otherwise else lambda frame: None
    return lambda frame: then(frame) if truth(condition(frame)) else otherwise(frame)


@_statement.register
def _(node: s.Loop, scope: Scope, last: bool) -> Code:
    with scope.block():
        start = compile_statement(node.start, scope) if node.start else lambda frame: None
        condition = compile_as(node.condition, "boolean", scope) if node.condition else lambda frame: True
        step = compile_expression(node.step, scope) if node.step else lambda frame: None
        scope.in_loop = True
        body = _nested(node.body, scope)

    def run(frame: Frame) -> Any:
        start(frame)
        going = not node.tests_first or truth(condition(frame))
        while going:
            budget.step()
            stop = body(frame)
            if stop is not None and stop is not CONTINUE:
                return None if stop is BREAK else stop
            step(frame)
            going = truth(condition(frame))
        return None

    return run


@_statement.register
def _(node: s.ForEach, scope: Scope, last: bool) -> Code:
    iterable, fit = compile_expression(node.iterable, scope), caster(node.variable.type, True)
    with scope.block():
        slot, scope.in_loop = scope.declare(node.variable.name, node.variable.type), True
        body = _nested(node.body, scope)

    def run(frame: Frame) -> Any:
        for item in elements(iterable(frame), varying=True):
            budget.step()
            frame[slot] = fit(item)
            stop = body(frame)
            if stop is not None and stop is not CONTINUE:
                return None if stop is BREAK else stop
        return None

    return run


@_statement.register
def _(node: s.Jump, scope: Scope, last: bool) -> Code:
    if not scope.in_loop:
        raise Thrown(f"{node.keyword} statement outside of a loop")
    stop = BREAK if node.keyword == "break" else CONTINUE
    return lambda frame: stop


@_statement.register
def _(node: s.Throw, scope: Scope, last: bool) -> Code:
    value = compile_expression(node.value, scope)

    def run(frame: Frame) -> None:
        exception = value(frame)
        if not isinstance(exception, JavaException):
            raise cannot_cast(exception, "Exception")
        raise Thrown(exception.message, exception.kind)

    return run


@_statement.register
def _(node: s.Try, scope: Scope, last: bool) -> Code:
    body, handlers = _nested(node.body, scope, last), []
    for caught, block in node.catches:
        with scope.block():
            handlers.append((caught.type, scope.declare(caught.name, "def"), _nested(block, scope, last)))

    def run(frame: Frame) -> Any:
        try:
            return body(frame)
        except Thrown as fault:
            exception = JavaException(fault.kind, fault.message)
            for kind, slot, handler in handlers:
                if fault.kind != LIMIT and exception.is_a(kind):
                    frame[slot] = exception
                    return handler(frame)
            raise

    return run
