"""Writing SQL. sqlglot quotes names and values, and turns each template into a dialect's words.

A template is transpiled once, and from then on filled in as text, which is many times quicker than
generating a tree for each request.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import sqlglot
from sqlglot import exp

from esplan.runtime.errors import EsplanError

DIALECTS = ("duckdb", "postgres")

_MARK = "\0"  # It stands around a value's number, since no name can hold it.
_MARKED = re.compile(f"{_MARK}([0-9]+){_MARK}")
_SLOT = re.compile(r"\bslot_([0-9])\b")

# Where sqlglot's own translation would round, depend on the session's time zone, or be slow.
# Those for arrays take a name for an element, the array, and an expression of the element.
_IDIOMS = {
    "duckdb": {
        # EPOCH_MS rounds to the nearest, and `//` towards zero, so the dividend is made positive.
        "millis": f"((EPOCH_US({{0}}) + {10**18}) // 1000 - {10**15})",
        "start_of": "EPOCH_MS(DATE_TRUNC({0}, EPOCH_MS({1})))",
        # A correlated subquery takes DuckDB a hundred times as long as a function of a list.
        "element": "{0}",
        "any": "LEN([1 FOR {0} IN {1} IF {2}]) > 0",
        "element_among": "LIST_CONTAINS({1}, {0})",
        "min": "LIST_MIN([{2} FOR {0} IN {1}])",
        "max": "LIST_MAX([{2} FOR {0} IN {1}])",
        "distinct": "LIST_UNIQUE([{2} FOR {0} IN {1}])",
    },
    "postgres": {
        "millis": "CAST(FLOOR(EXTRACT(EPOCH FROM {0}) * 1000) AS BIGINT)",
        "start_of": "1000 * CAST(EXTRACT(EPOCH FROM "
        "DATE_TRUNC({0}, TO_TIMESTAMP(FLOOR({1} / 1000.0)), 'UTC')) AS BIGINT)",
        "element": "{0}.element",
        "any": "EXISTS (SELECT 1 FROM UNNEST({1}) AS {0}(element) WHERE {2})",
        "element_among": "{0} = ANY({1})",
        "min": "(SELECT MIN({2}) FROM UNNEST({1}) AS {0}(element))",
        "max": "(SELECT MAX({2}) FROM UNNEST({1}) AS {0}(element))",
        "distinct": "(SELECT COUNT(DISTINCT {2}) FROM UNNEST({1}) AS {0}(element))",
    },
}


class Statement(NamedTuple):
    """`sql` has `$1`, `$2` and so on for its `parameters`. `purpose` says what it finds."""

    purpose: str
    sql: str
    parameters: Sequence[Any]


class Writer:
    """Writes the fragments of one request's statements. With `inline`, values are literals."""

    def __init__(self, dialect: str, *, inline: bool = False) -> None:
        if dialect not in DIALECTS:
            raise EsplanError(f"the dialect must be one of [{', '.join(DIALECTS)}], but is [{dialect}]")
        self.dialect, self._inline = dialect, inline
        self._values: list[Any] = []
        self._aliases = 0

    def __call__(self, template: str, *fragments: str) -> str:
        """`template` is in DuckDB's dialect, with `{0}`, `{1}` and so on for the fragments."""
        return _transpiled(template, self.dialect).format(*fragments)

    def idiom(self, name: str, *fragments: str) -> str:
        return _IDIOMS[self.dialect][name].format(*fragments)

    def name(self, name: str) -> str:
        return quoted(name, self.dialect)

    def alias(self, stem: str) -> str:
        self._aliases += 1
        return f"_{stem}{self._aliases}"

    def cast(self, fragment: str, type: str) -> str:
        return self(f"CAST({{0}} AS {type})", fragment)

    def value(self, value: Any, type: str) -> str:
        """A value, or a list of them, as a bound parameter of this SQL type."""
        self._values.append(list(map(_bindable, value)) if isinstance(value, list) else _bindable(value))
        return self.cast(f"{_MARK}{len(self._values) - 1}{_MARK}", type)

    def statement(self, purpose: str, sql: str) -> Statement:
        places: dict[int, int] = {}

        def fill(found: re.Match[str]) -> str:
            if self._inline:
                return str(_literal(self._values[int(found[1])]).sql(self.dialect))
            return f"${places.setdefault(int(found[1]), len(places) + 1)}"

        return Statement(purpose, _MARKED.sub(fill, sql), [self._values[number] for number in places])


@lru_cache(maxsize=4096)
def quoted(name: str, dialect: str) -> str:
    if not name or _MARK in name:
        raise EsplanError(f"{name!r} cannot be the name of a table or a column")
    return str(exp.to_identifier(name, quoted=True).sql(dialect))


@lru_cache(maxsize=512)
def _transpiled(template: str, dialect: str) -> str:
    slots = (f"slot_{number}" for number in range(10))
    return _SLOT.sub(r"{\1}", sqlglot.parse_one(template.format(*slots), read="duckdb").sql(dialect))


def _bindable(value: Any) -> Any:
    value = value.decode() if isinstance(value, bytes) else value
    if isinstance(value, str) and "\0" in value:
        raise EsplanError("a value holds the character U+0000, which SQL's text cannot hold")
    return value


def _literal(value: Any) -> Any:
    if isinstance(value, list):
        return exp.Array(expressions=list(map(_literal, value)))
    # A float goes as text: a bare 0.1 would be read as a decimal first, and infinity has no literal.
    return exp.Literal.string(repr(value)) if isinstance(value, float) else exp.convert(value)


def all_of(conditions: Sequence[str]) -> str:
    return _joined(" AND ", [each for each in conditions if each != "TRUE"], "TRUE")


def any_of(conditions: Sequence[str]) -> str:
    return _joined(" OR ", conditions, "FALSE")


def sum_of(terms: Sequence[str]) -> str:
    """In halves, since a database limits the depth of an expression."""
    if len(terms) < 2:
        return next(iter(terms), "0")
    return f"({sum_of(terms[: len(terms) // 2])} + {sum_of(terms[len(terms) // 2 :])})"


def negation(condition: str) -> str:
    """`NOT` would drop the rows for which the condition is NULL, as it is where a value is missing."""
    return f"({condition}) IS NOT TRUE"


def _joined(operator: str, conditions: Sequence[str], neutral: str) -> str:
    return f"({operator.join(conditions)})" if len(conditions) > 1 else next(iter(conditions), neutral)
