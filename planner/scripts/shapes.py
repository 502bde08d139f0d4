"""What a score script's source shows about it, for bounding its scores and for advice."""

from collections.abc import Iterator
from typing import Any

from esplan.grammar.painless import syntax as s

_PURE_FUNCTIONS = ("saturation", "sigmoid", "decay")


def nodes_of(node: Any) -> Iterator[Any]:
    if isinstance(node, tuple):
        yield node
        for child in node:
            yield from nodes_of(child)


def sole_expression(tree: s.Source) -> s.Expression | None:
    """The expression, if a script is nothing but one."""
    match tree.functions, tree.body.statements:
        case (), (s.Evaluate(expression=found) | s.Return(value=found),):
            return found
    return None


def field_read(node: Any) -> str | None:
    """The field of `doc['field']`."""
    match node:
        case s.Index(receiver=s.Name(name="doc"), key=s.Literal(value=str(name))):
            return name
    return None


def sole_field(expression: s.Expression) -> str | None:
    """The field, if the expression depends on nothing else of a document but its score."""
    nodes = list(nodes_of(expression))
    reads = [name for node in nodes if (name := field_read(node))]
    for node in nodes:
        match node:
            case s.Static(owner="", name=name) if not name.startswith(_PURE_FUNCTIONS):
                return None
            case s.Member(name="_source") | s.Literal(value="_source") | s.Assign():
                return None
    return reads[0] if len(set(reads)) == 1 and len(reads) == _mentions(expression, "doc") else None


def is_linear_in_score(node: s.Expression) -> bool:
    """Whether the expression is `a * _score + b`, where `a` and `b` do not depend on the score."""
    match node:
        case s.Binary(operator="+", left=left, right=right):
            return is_linear_in_score(left) and is_linear_in_score(right)
        case s.Binary(operator="*" | "/", left=left, right=right) if not _mentions(right, "_score"):
            return is_linear_in_score(left)
        case s.Binary(operator="*", left=left, right=right) if not _mentions(left, "_score"):
            return is_linear_in_score(right)
    return isinstance(node, s.Name) or not _mentions(node, "_score")


def _mentions(expression: s.Expression, variable: str) -> int:
    return sum(isinstance(node, s.Name) and node.name == variable for node in nodes_of(expression))
