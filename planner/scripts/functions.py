"""Bodies of code that are called: the script itself, its functions and its lambdas."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from esplan.grammar.painless import syntax as s
from esplan.grammar.painless.faults import Thrown
from esplan.planner.scripts import members, shapes
from esplan.planner.scripts.budget import LIMIT, MAX_DEPTH, budget
from esplan.planner.scripts.casts import caster, default_value
from esplan.planner.scripts.expressions import expression
from esplan.planner.scripts.members import Callback
from esplan.planner.scripts.scope import Code, Frame, Routine, Scope
from esplan.planner.scripts.statements import compile_statement


@dataclass(frozen=True, slots=True)
class Program:
    tree: s.Source
    inputs: tuple[str, ...]
    used: frozenset[str]
    """The variables that the script names."""
    body: Code
    locals: int
    default: Any
    """The result if the script ends without one."""
    linear_in: str | None
    """The field, if the script is `a * _score + b` where `a` and `b` depend on that field alone."""

    def __call__(self, variables: Mapping[str, Any]) -> Any:
        budget.renew()
        stop = self.body([*map(variables.get, self.inputs), *[None] * self.locals])
        return stop[0] if stop else self.default


def compile_program(tree: s.Source, inputs: Mapping[str, str], returns: str) -> Program:
    """`inputs` has the name and type of each variable that the script is given."""
    members.load_library()
    routines = {(f.name, len(f.parameters)): Routine(f.returns) for f in tree.functions}
    if len(routines) < len(tree.functions):
        raise Thrown(
            "invalid function definition: found duplicate function", offset=tree.functions[-1].offset
        )
    for function in tree.functions:
        _define(function, routines)
    scope = Scope(routines, returns, read_only_below=len(inputs))
    for name, declared in inputs.items():
        scope.declare(name, declared)
    body = compile_statement(tree.body, scope, last=True)
    formula = shapes.sole_expression(tree)
    linear_in = shapes.sole_field(formula) if formula and shapes.is_linear_in_score(formula) else None
    return Program(
        tree,
        tuple(inputs),
        frozenset(scope.used),
        body,
        scope.slots - len(inputs),
        default_value(returns),
        linear_in,
    )


def _define(function: s.Function, routines: dict[tuple[str, int], Routine]) -> None:
    scope = Scope(routines, function.returns)
    enter = _entry(function.parameters, function.body, scope)
    routines[function.name, len(function.parameters)].call = lambda *given: enter([None] * scope.slots, given)


def _entry(
    parameters: tuple[s.Parameter, ...], block: s.Statement, scope: Scope
) -> Callable[[Frame, tuple[Any, ...]], Any]:
    """What puts arguments into a new frame, and runs `block` on it."""
    slots = [(scope.declare(name, declared), caster(declared)) for declared, name in parameters]
    body = compile_statement(block, scope, last=True)

    def enter(frame: Frame, arguments: tuple[Any, ...]) -> Any:
        if len(arguments) != len(slots):
            raise Thrown(f"Incorrect number of parameters: expected [{len(arguments)}], found [{len(slots)}]")
        if budget.depth == 0:
            raise Thrown(f"The script's calls are nested more than {MAX_DEPTH} deep.", LIMIT)
        budget.step()
        for (slot, fit), argument in zip(slots, arguments, strict=True):
            frame[slot] = fit(argument)
        budget.depth -= 1
        try:
            stop = body(frame)
        finally:
            budget.depth += 1
        return stop[0] if stop else None

    return enter


@expression.register
def _(node: s.Lambda, scope: Scope) -> Code:
    with scope.block():
        scope.returns, scope.read_only_below, scope.in_loop = "def", scope.slots, False
        enter = _entry(node.parameters, node.body, scope)

    def capture(frame: Frame) -> Callback:
        captured = frame.copy()
        budget.allocate(8 * len(captured))
        return Callback(lambda *arguments: enter(captured.copy(), arguments))

    return capture


@expression.register
def _(node: s.Reference, scope: Scope) -> Code:
    owner, name = node.owner, node.name

    def call(*arguments: Any) -> Any:
        budget.step()
        if owner == "this" and (routine := scope.routines.get((name, len(arguments)))):
            return routine.call(*arguments)
        if members.has_static(owner, name, len(arguments)) or not arguments:
            return members.find_static(owner, name, len(arguments))(*arguments)
        return members.call_method(arguments[0], name, *arguments[1:])

    callback = Callback(call)
    return lambda frame: callback
