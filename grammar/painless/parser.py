"""Painless source to its syntax tree."""

import re
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken, v_args
from lark.lark import PostLex

from esplan.grammar.painless import syntax as s
from esplan.grammar.painless.faults import Thrown
from esplan.grammar.painless.syntax import Expression, Statement
from esplan.grammar.painless.types import SUPPORTED, UNSUPPORTED
from esplan.runtime.errors import Unsupported

_LOOSEST_FIRST = (
    "||", "&&", "|", "^", "&", "== != === !==", "instanceof",
    "< <= > >=", "<< >> >>>", "=~ ==~", "+ -", "* / %",
)  # fmt: skip
_RANK = {operator: rank for rank, level in enumerate(_LOOSEST_FIRST) for operator in level.split()}


def parse(source: str) -> s.Source:
    """Raises `Thrown` for a fault of syntax."""
    try:
        tree: Any = _parser().parse(source)
    except UnexpectedToken as error:
        token = error.token
        if token.type == "$END" or token == "":
            raise Thrown("unexpected end of script.", offset=len(source)) from None
        raise Thrown(f"invalid sequence of tokens near ['{token}'].", offset=token.start_pos) from None
    except UnexpectedCharacters as error:
        raise Thrown(f"unexpected character [{error.char}].", offset=error.pos_in_stream) from None
    return s.Source(*tree)


@cache
def _parser() -> Lark:
    names = "|".join(map(re.escape, sorted(SUPPORTED | UNSUPPORTED, reverse=True)))
    grammar = files(__package__).joinpath("painless.lark").read_text("utf-8") + f"TYPE.1: /({names})\\b/\n"
    return Lark(grammar, parser="lalr", postlex=_LastSemicolons(), transformer=_Builder())


class _LastSemicolons(PostLex):
    always_accept = ("RBRACE",)

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        for token in stream:
            if token.type == "RBRACE":
                yield token.update("SEMICOLON")
            yield token
        yield Token("SEMICOLON", "")


def _at(token: Token) -> int:
    return token.start_pos or 0


def _type_name(token: Token) -> str:
    if token in UNSUPPORTED:
        refusal = Unsupported(f"the Painless class [{token}]")
        refusal.offset = _at(token)
        raise refusal
    return str(token)


def _number(token: Token) -> s.Literal:
    sign, text = -1 if token[0] == "-" else 1, token.lower().lstrip("-")
    is_hex = text.startswith("0x")
    if not is_hex and re.search("[.efd]", text):
        return s.Literal(
            _at(token), "float" if text[-1] == "f" else "double", sign * float(text.rstrip("fd"))
        )
    kind, bits = ("long", 63) if text[-1] == "l" else ("int", 31)
    digits = text.rstrip("l")
    try:
        value = sign * int(digits, 16 if is_hex else 8 if digits[0] == "0" else 10)
    except ValueError:
        value = 1 << bits
    if not -(1 << bits) <= value < 1 << bits:
        advice = " If you want a long constant then change it to end in L." if kind == "int" else ""
        raise Thrown(f"Invalid {kind} constant [{token}].{advice}", offset=_at(token))
    return s.Literal(_at(token), kind, value)


def _not_empty(parts: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(part for part in parts if part != _EMPTY)


_EMPTY = s.Block(0, ())


@v_args(inline=True)
class _Builder(Transformer[Token, Any]):
    """One method for each rule of the grammar."""

    def start(self, *parts: s.Function | Statement) -> tuple[tuple[s.Function, ...], s.Block]:
        functions = tuple(part for part in parts if isinstance(part, s.Function))
        return functions, s.Block(0, _not_empty(tuple(p for p in parts if not isinstance(p, s.Function))))

    def function(self, returns: str, name: Token, parameters: Any, body: s.Block) -> s.Function:
        return s.Function(_at(name), returns, str(name), parameters or (), body)

    def parameter(self, type: str, name: Token) -> s.Parameter:
        return s.Parameter(type, str(name))

    def terminated(self, statement: Statement | None) -> Statement:
        return statement or _EMPTY

    def block(self, brace: Token, *statements: Statement) -> s.Block:
        return s.Block(_at(brace), _not_empty(statements))

    def if_(self, keyword: Token, condition: Expression, then: Statement, other: Statement | None) -> s.If:
        return s.If(_at(keyword), condition, then, other)

    def while_(self, keyword: Token, condition: Expression, body: Statement) -> s.Loop:
        return s.Loop(_at(keyword), None, condition, None, body)

    def do_while(self, keyword: Token, body: Statement, condition: Expression) -> s.Loop:
        return s.Loop(_at(keyword), None, condition, None, body, tests_first=False)

    def for_(self, keyword: Token, *parts: Any) -> s.Loop:
        return s.Loop(_at(keyword), *parts)

    def for_each(
        self, keyword: Token, type: str, name: Token, over: Expression, body: Statement
    ) -> s.ForEach:
        return s.ForEach(_at(keyword), s.Parameter(type, str(name)), over, body)

    def for_in(self, keyword: Token, name: Token, over: Expression, body: Statement) -> s.ForEach:
        return self.for_each(keyword, "def", name, over, body)

    def try_(self, keyword: Token, body: s.Block, *catches: tuple[s.Parameter, s.Block]) -> s.Try:
        return s.Try(_at(keyword), body, catches)

    def catch(self, type: str, name: Token, body: s.Block) -> tuple[s.Parameter, s.Block]:
        return s.Parameter(type, str(name)), body

    def evaluate(self, expression: Expression) -> s.Evaluate:
        return s.Evaluate(expression.offset, expression)

    def declare(self, type: str, *variables: tuple[Token, Expression | None]) -> s.Declare:
        return s.Declare(_at(variables[0][0]), type, tuple((str(name), value) for name, value in variables))

    def return_(self, keyword: Token, value: Expression | None) -> s.Return:
        return s.Return(_at(keyword), value)

    def throw(self, keyword: Token, value: Expression) -> s.Throw:
        return s.Throw(_at(keyword), value)

    def jump(self, keyword: Token) -> s.Jump:
        return s.Jump(_at(keyword), str(keyword))

    def conditional(self, condition: Expression, mark: Token, *branches: Expression) -> s.Conditional:
        return s.Conditional(_at(mark), condition, *branches)

    def elvis(self, left: Expression, operator: Token, right: Expression) -> s.Binary:
        return s.Binary(_at(operator), "?:", left, right)

    def assign(self, target: Expression, operator: Token, value: Expression) -> s.Assign:
        return s.Assign(_at(operator), target, operator[:-1] or None, value)

    def operation(self, first: Expression, *rest: Any) -> Expression:
        operands: list[Any] = [first]
        waiting: list[Token] = []

        def reduce_from(rank: int) -> None:
            while waiting and _RANK[waiting[-1]] >= rank:
                operator, right, left = waiting.pop(), operands.pop(), operands.pop()
                if operator == "instanceof":
                    operands.append(s.InstanceOf(_at(operator), left, right))
                elif isinstance(left, str) or isinstance(right, str):
                    raise Thrown(f"invalid sequence of tokens near ['{operator}'].", offset=_at(operator))
                else:
                    operands.append(s.Binary(_at(operator), str(operator), left, right))

        for operator, operand in zip(rest[::2], rest[1::2], strict=True):
            reduce_from(_RANK[operator])
            waiting.append(operator)
            operands.append(operand)
        reduce_from(0)
        result: Expression = operands[0]
        return result

    def prefix(self, operator: Token, operand: Expression) -> s.Unary:
        return s.Unary(_at(operator), str(operator), operand)

    def step_before(self, operator: Token, target: Expression) -> s.Assign:
        return s.Assign(_at(operator), target, operator[0], s.Literal(_at(operator), "int", 1))

    def step_after(self, target: Expression, operator: Token) -> s.Assign:
        return self.step_before(operator, target)._replace(yields_old=True)

    def cast(self, type: str, operand: Expression) -> s.Cast:
        return s.Cast(operand.offset, type, operand)

    def sized_array(self, element: Token, *sizes: Expression) -> s.SizedArray:
        return s.SizedArray(_at(element), _type_name(element), sizes)

    def listed_array(self, element: Token, dimensions: Token, items: Any) -> s.ListOf:
        return s.ListOf(_at(element), items or (), _type_name(element) + "[]" * (dimensions.count("[") - 1))

    def member(self, receiver: Expression, dot: Token, name: Token, arguments: Any) -> s.Member:
        return s.Member(_at(dot), receiver, str(name), arguments, null_safe=dot == "?.")

    def index(self, receiver: Expression, bracket: Token, key: Expression) -> s.Index:
        return s.Index(_at(bracket), receiver, key)

    def number(self, token: Token) -> s.Literal:
        return _number(token)

    def string(self, token: Token) -> s.Literal:
        for escape in re.finditer(r"\\(.)", token, re.DOTALL):
            if escape[1] not in ("\\", token[0]):
                allowed = f"The only valid escape sequences in strings starting with [{token[0]}] are"
                message = f"unexpected character [{escape[0]}]. {allowed} [\\\\] and [\\{token[0]}]."
                raise Thrown(message, offset=_at(token) + escape.start())
        return s.Literal(_at(token), "String", re.sub(r"\\(.)", r"\1", token[1:-1]))

    def regex(self, token: Token) -> s.Regex:
        pattern, _, flags = token[1:].rpartition("/")
        return s.Regex(_at(token), pattern, flags)

    def keyword(self, token: Token) -> s.Literal:
        if token == "null":
            return s.Literal(_at(token), "def", None)
        return s.Literal(_at(token), "boolean", token == "true")

    def name(self, name: Token, arguments: Any) -> s.Name | s.Static:
        if arguments is None:
            return s.Name(_at(name), str(name))
        return s.Static(_at(name), "", str(name), arguments)

    def static_member(self, owner: Token, dot: Token, name: Token, arguments: Any) -> s.Static:
        return s.Static(_at(dot), _type_name(owner), str(name), arguments)

    def construct(self, owner: Token, arguments: Any) -> s.Static:
        return s.Static(_at(owner), _type_name(owner), "new", arguments)

    def list_(self, bracket: Token, items: Any) -> s.ListOf:
        return s.ListOf(_at(bracket), items or ())

    def map_(self, bracket: Token, *entries: tuple[Expression, Expression]) -> s.MapOf:
        return s.MapOf(_at(bracket), entries)

    def arguments(self, items: Any) -> Any:
        return items or ()

    def lambda_(self, head: Token, body: Any) -> s.Lambda:
        declared = re.findall(r"(?:([\w.\[\]]+)\s+)?(\w+)\s*(?:,|\)|->)", head)
        parameters = tuple(s.Parameter(type or "def", name) for type, name in declared)
        return s.Lambda(_at(head), parameters, body if isinstance(body, s.Block) else self.evaluate(body))

    def reference(self, owner: Token, name: Token) -> s.Reference:
        return s.Reference(_at(owner), _type_name(owner), str(name))

    def type(self, name: Token, dimensions: Token | None) -> str:
        return _type_name(name) + "[]" * (dimensions or "").count("[")

    def items(self, *parts: Any) -> tuple[Any, ...]:
        return parts

    parameters = variable = entry = items
