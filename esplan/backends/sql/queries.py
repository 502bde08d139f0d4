"""A query as a condition on a row. Where a row does not match, the condition is false or NULL."""

from __future__ import annotations

import re
import string
from functools import singledispatch
from typing import NamedTuple

from esplan.backends.sql.dialects import Writer, all_of, any_of, negation, sum_of
from esplan.backends.sql.fields import ROW, Values, in_byte_order, reference
from esplan.backends.sql.tables import Column, Table
from esplan.grammar.automata.wildcards import WILDCARD_TOKEN
from esplan.planner import tree
from esplan.planner.form import Refusal
from esplan.planner.queries.patterns import Prefix, Wildcard

_LIKE_WILDCARDS = {"*": "%", "?": "_"}
_LIKE_SPECIAL = re.compile(r"[%_!]")
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_CONSTANT_REWRITES = (None, "constant_score", "constant_score_blended", "constant_score_boolean")


class Target(NamedTuple):
    """The table that a request's statements read, and what writes them."""

    write: Writer
    table: Table

    @property
    def rows(self) -> str:
        return f"{'.'.join(map(self.write.name, self.table.name))} AS {ROW}"

    def values(self, field: str, node: object, *, text: bool = False) -> Values:
        return Values(self.write, self.table, field, node, text=text)

    def id(self) -> str:
        return self.write.cast(reference(self.write, self.table.id or Column(("_id",))), "TEXT")


@singledispatch
def condition(node: tree.Query, target: Target) -> str:
    raise Refusal(node, "SQL cannot answer it faithfully")


@condition.register
def _all(node: tree.MatchAll, target: Target) -> str:
    return "TRUE"


@condition.register
def _none(node: tree.MatchNone, target: Target) -> str:
    return "FALSE"


@condition.register
def _terms(node: tree.Term | tree.TermSet, target: Target) -> str:
    values = target.values(node.field, node)
    texts = [node.text] if isinstance(node, tree.Term) else node.texts
    return values.among(
        [int(text == "T") if values.field.kind == "boolean" else text.encode() for text in texts]
    )


@condition.register
def _value_set(node: tree.ValueSet, target: Target) -> str:
    return target.values(node.field, node).among(node.values)


@condition.register
def _range(node: tree.Range, target: Target) -> str:
    return target.values(node.field, node).between(node.low, node.high, node.include_low, node.include_high)


@condition.register
def _exists(node: tree.Exists, target: Target) -> str:
    return target.values(node.field, node, text=True).present()


@condition.register
def _ids(node: tree.Ids, target: Target) -> str:
    id = target.id() if target.table.id and target.table.id.equal_as_bytes else in_byte_order(target.id())
    return f"{id} = ANY({target.write.value(list(node.ids), 'TEXT[]')})"


@condition.register
def _pattern(node: Prefix | Wildcard, target: Target) -> str:
    if node.rewrite not in _CONSTANT_REWRITES:
        raise Refusal(node, f"[rewrite: {node.rewrite}] needs a dictionary of terms")
    values, write = target.values(node.field, node), target.write
    if isinstance(node, Prefix):
        like = f"{_escaped(node.text)}%"
    else:
        tokens = WILDCARD_TOKEN.findall(node.text)
        like = "".join(_LIKE_WILDCARDS.get(token) or _escaped(token[-1]) for token in tokens)
    pattern = write.value(like.translate(_ASCII_LOWER) if node.case_insensitive else like, "TEXT")
    # Elasticsearch ignores the case of ASCII letters only, and ILIKE that of all.
    folded = f"TRANSLATE({{0}}, '{string.ascii_uppercase}', '{string.ascii_lowercase}')"
    template = f"{folded if node.case_insensitive else '{0}'} LIKE {{1}} ESCAPE '!'"
    return values.any(lambda value: write(template, value, pattern))


def _escaped(text: str) -> str:
    return _LIKE_SPECIAL.sub(r"!\g<0>", text)


@condition.register
def _bool(node: tree.Bool, target: Target) -> str:
    required = [condition(clause, target) for clause in node.must + node.filter]
    optional = [condition(clause, target) for clause in node.should]
    least = node.min_should_match or (0 if required else 1)
    if least == 1 or least > len(optional):
        required.append(any_of(optional) if least == 1 else "FALSE")
    elif least:
        matching = sum_of([f"CASE WHEN {each} THEN 1 ELSE 0 END" for each in optional])
        required.append(f"{matching} >= {least}")
    return all_of(required + [negation(condition(clause, target)) for clause in node.must_not])


@condition.register
def _dis_max(node: tree.DisMax, target: Target) -> str:
    return any_of([condition(choice, target) for choice in node.queries])


@condition.register
def _wrapped(node: tree.ConstantScore | tree.Boost, target: Target) -> str:
    return condition(node.query, target)


@condition.register
def _boosting(node: tree.Boosting, target: Target) -> str:
    return condition(node.positive, target)
