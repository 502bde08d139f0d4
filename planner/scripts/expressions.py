"""Expressions to closures, which take a frame and return a value."""

from collections.abc import Callable
from functools import singledispatch
from typing import Any

from esplan.grammar.painless import syntax as s
from esplan.grammar.painless.faults import Thrown
from esplan.planner.scripts import members
from esplan.planner.scripts.budget import budget
from esplan.planner.scripts.casts import caster, convert, default_value, is_instance, widens
from esplan.planner.scripts.lanes import type_of, uniform
from esplan.planner.scripts.library.collections import load, store
from esplan.planner.scripts.library.patterns import MATCH_OPERATORS, Pattern
from esplan.planner.scripts.operators import BINARY, UNARY, truth
from esplan.planner.scripts.scope import Code, Frame, Scope
from esplan.planner.scripts.values import NUMBERS, JavaArray
from esplan.runtime.errors import Unsupported

_BASIC_TYPES = {*NUMBERS, "boolean", "String"}


def compile_expression(node: s.Expression, scope: Scope) -> Code:
    try:
        return expression(node, scope)
    except (Thrown, Unsupported) as fault:
        fault.offset = node.offset if fault.offset is None else fault.offset
        raise


def compile_as(node: s.Expression, target: str, scope: Scope) -> Code:
    """An expression whose value is to have the type `target`, without a cast in the source."""
    code, source = compile_expression(node, scope), scope.static_type(node)
    if target in ("def", source):
        return code
    small_constant = isinstance(node, s.Literal) and source == "int" and _holds(target, node.value)
    numbers = source in NUMBERS and target in NUMBERS
    fits = small_constant or (numbers and widens(NUMBERS[source], NUMBERS[target]))
    if isinstance(node, s.Literal) and node.value is None and target in _BASIC_TYPES - {"String"}:
        raise Thrown(f"Cannot cast null to a primitive type [{target}].", offset=node.offset)
    if {source, target} <= _BASIC_TYPES and not fits:
        raise Thrown(f"Cannot cast from [{source}] to [{target}].", "ClassCastException", node.offset)
    fit = caster(target, small_constant)
    return lambda frame: fit(code(frame))


def _holds(target: str, number: Any) -> bool:
    return target in NUMBERS and convert(NUMBERS["int"](number), NUMBERS[target]) == number


def _all(nodes: tuple[s.Expression, ...], scope: Scope) -> list[Code]:
    return [compile_expression(node, scope) for node in nodes]


@singledispatch
def expression(node: Any, scope: Scope) -> Code:
    """Each kind of node registers here. Lambdas and references do in `functions`."""
    raise TypeError(f"no compiler for {type(node).__name__}")


@expression.register
def _(node: s.Literal, scope: Scope) -> Code:
    value = NUMBERS[node.type](node.value) if node.type in NUMBERS else node.value
    return lambda frame: value


@expression.register
def _(node: s.Regex, scope: Scope) -> Code:
    pattern = Pattern(node.pattern, node.flags)
    return lambda frame: pattern


@expression.register
def _(node: s.Name, scope: Scope) -> Code:
    slot = scope.find(node.name).slot
    return lambda frame: frame[slot]


@expression.register
def _(node: s.Unary, scope: Scope) -> Code:
    apply, operand = UNARY[node.operator], compile_expression(node.operand, scope)
    return lambda frame: apply(operand(frame))


@expression.register
def _(node: s.Binary, scope: Scope) -> Code:
    if node.operator in ("&&", "||"):
        left, right = compile_as(node.left, "boolean", scope), compile_as(node.right, "boolean", scope)
        decisive = node.operator == "||"
        return lambda frame: decisive if truth(left(frame)) is decisive else right(frame)
    left, right = _all((node.left, node.right), scope)
    if node.operator == "?:":
        return lambda frame: right(frame) if (value := left(frame)) is None else value
    apply = BINARY.get(node.operator) or MATCH_OPERATORS[node.operator]
    return lambda frame: apply(left(frame), right(frame))


@expression.register
def _(node: s.Conditional, scope: Scope) -> Code:
    condition, common = compile_as(node.condition, "boolean", scope), scope.static_type(node)
    then, otherwise = compile_as(node.then, common, scope), compile_as(node.otherwise, common, scope)
    return lambda frame: then(frame) if truth(condition(frame)) else otherwise(frame)


@expression.register
def _(node: s.Cast, scope: Scope) -> Code:
    fit, operand = caster(node.type, True), compile_expression(node.operand, scope)
    return lambda frame: fit(operand(frame))


@expression.register
def _(node: s.InstanceOf, scope: Scope) -> Code:
    operand = compile_expression(node.operand, scope)
    return lambda frame: is_instance(operand(frame), node.type)


@expression.register
def _(node: s.Member, scope: Scope) -> Code:
    receiver, name, null_safe = compile_expression(node.receiver, scope), node.name, node.null_safe
    if node.arguments is not None:
        members.require_method(name, len(node.arguments))
    read, arguments = members.field_reader(name), _all(node.arguments or (), scope)

    def access(frame: Frame) -> Any:
        target = receiver(frame)
        if null_safe and target is None:
            return None
        try:
            if node.arguments is None:
                return read(target)
            return members.call_method(target, name, *[argument(frame) for argument in arguments])
        except Thrown as fault:
            fault.offset = node.offset if fault.offset is None else fault.offset
            raise

    return access


@expression.register
def _(node: s.Static, scope: Scope) -> Code:
    if node.arguments is None:
        if (node.owner, node.name) not in members.CONSTANTS:
            raise Thrown(f"field [{node.owner}, {node.name}] not found")
        constant = members.CONSTANTS[node.owner, node.name]
        return lambda frame: constant
    arguments = _all(node.arguments, scope)
    if not node.owner and (routine := scope.routines.get((node.name, len(arguments)))):
        return lambda frame: routine.call(*[argument(frame) for argument in arguments])
    native = members.find_static(node.owner, node.name, len(arguments))
    if native.binds:
        if native.binds not in scope.variables:
            raise Thrown(f"Unknown call [{node.name}] with [{len(arguments)}] arguments.")
        arguments.insert(0, expression(s.Name(node.offset, native.binds), scope))
    return lambda frame: native(*[argument(frame) for argument in arguments])


@expression.register
def _(node: s.Index, scope: Scope) -> Code:
    receiver, key = _all((node.receiver, node.key), scope)
    return lambda frame: load(receiver(frame), uniform(key(frame)))


@expression.register
def _(node: s.ListOf, scope: Scope) -> Code:
    items = [compile_as(item, node.element or "def", scope) for item in node.items]

    def build(frame: Frame) -> Any:
        budget.allocate_slots(len(items))
        values = [uniform(item(frame)) for item in items]
        return JavaArray(node.element, values) if node.element else values

    return build


@expression.register
def _(node: s.MapOf, scope: Scope) -> Code:
    entries = [_all(entry, scope) for entry in node.entries]

    def build(frame: Frame) -> Any:
        budget.allocate_slots(2 * len(entries))
        return {uniform(key(frame)): uniform(value(frame)) for key, value in entries}

    return build


@expression.register
def _(node: s.SizedArray, scope: Scope) -> Code:
    sizes = [compile_as(size, "int", scope) for size in node.sizes]

    def allocate(length: int, *inner: int) -> JavaArray:
        if length < 0:
            raise Thrown(str(length), "NegativeArraySizeException")
        budget.allocate_slots(length + 4)
        if not inner:
            return JavaArray(node.element, [default_value(node.element)] * length)
        return JavaArray(node.element + "[]" * len(inner), [allocate(*inner) for _ in range(length)])

    return lambda frame: allocate(*[int(uniform(size(frame))) for size in sizes])


@expression.register
def _(node: s.Assign, scope: Scope) -> Code:
    if isinstance(node.target, s.Name):
        return _assign_variable(node, node.target.name, scope)
    if isinstance(node.target, s.Index):
        container, key = _all((node.target.receiver, node.target.key), scope)
    elif isinstance(node.target, s.Member) and node.target.arguments is None and not node.target.null_safe:
        container, key = _all((node.target.receiver, s.Literal(0, "String", node.target.name)), scope)
    else:
        raise Thrown("invalid assignment: only a variable, a field or an element can be assigned")
    value, update = compile_expression(node.value, scope), _compound(node.operator)

    def assign(frame: Frame) -> Any:
        target, place = container(frame), uniform(key(frame))
        old = load(target, place) if node.operator else None
        new = uniform(update(old, value(frame)))
        store(target, place, new)
        return old if node.yields_old else new

    return assign


def _assign_variable(node: s.Assign, name: str, scope: Scope) -> Code:
    slot, declared = scope.find(name)
    if slot < scope.read_only_below:
        raise Thrown(f"Variable [{name}] is read-only.")
    value = compile_as(node.value, "def" if node.operator else declared, scope)
    update, fit = _compound(node.operator), caster(declared)

    def assign(frame: Frame) -> Any:
        old = frame[slot]
        new = frame[slot] = fit(update(old, value(frame)))
        return old if node.yields_old else new

    return assign


def _compound(operator: str | None) -> Callable[[Any, Any], Any]:
    """`x += y` casts a number back to the type that `x` had."""
    if operator is None:
        return lambda old, value: value
    apply, numbers = BINARY[operator], frozenset(NUMBERS.values())

    def update(old: Any, value: Any) -> Any:
        new, kind = apply(old, value), type_of(old)
        return convert(new, kind) if kind in numbers and type(new) is not str else new

    return update
