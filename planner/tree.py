"""The query tree: Lucene's core nodes, with text analysed and dates resolved.

Nodes are immutable values, and `str(node)` is what Lucene prints. Further families of nodes stand
beside their compile functions in `planner/queries`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, TypeAlias

from esplan.schema.numbers import float32, java_double, java_float

Value: TypeAlias = int | float | bytes  # as a column holds it


@dataclass(frozen=True, slots=True)
class Query:
    """The base of every node.

    An attribute whose annotation names `Query` holds children: one, None or a tuple of them.
    """

    unscored: ClassVar[tuple[str, ...]] = ()
    """The attributes whose children only select documents."""
    always_scored: ClassVar[tuple[str, ...]] = ()
    """The attributes whose children's scores may decide what matches, as under a `min_score`."""
    becomes_terms: ClassVar[bool] = False
    """Whether a shard expands it to scored terms, which the rules then merge with equal ones beside it."""

    def children(self) -> tuple[Query, ...]:
        found: list[Query] = []
        for name in CHILD_ATTRIBUTES[type(self)]:
            held = getattr(self, name)
            found += held if isinstance(held, tuple) else (held,)
        return tuple([child for child in found if isinstance(child, Query)]) if found else ()

    def map_children(self, change: Callable[[Query, str], Query]) -> Query:
        """With `change(child, attribute)` for each child; the same object if none changes."""
        changes: dict[str, Any] = {}
        for name in CHILD_ATTRIBUTES[type(self)]:
            held = getattr(self, name)
            if isinstance(held, Query):
                if (child := change(held, name)) is not held:
                    changes[name] = child
            elif held and isinstance(held, tuple):
                children = tuple([change(c, name) if isinstance(c, Query) else c for c in held])
                if children != held:
                    changes[name] = children
        return replace(self, **changes) if changes else self

    def walk(self) -> Iterator[Query]:
        """This node and all below it."""
        yield self
        for child in self.children():
            yield from child.walk()


class _ChildAttributes(dict[type[Query], tuple[str, ...]]):
    def __missing__(self, node: type[Query]) -> tuple[str, ...]:
        self[node] = tuple(field.name for field in fields(node) if "Query" in str(field.type))
        return self[node]


CHILD_ATTRIBUTES = _ChildAttributes()


@dataclass(frozen=True, slots=True)
class MatchAll(Query):
    def __str__(self) -> str:
        return "*:*"


@dataclass(frozen=True, slots=True)
class MatchNone(Query):
    reason: str = ""

    def __str__(self) -> str:
        return f'MatchNoDocsQuery("{self.reason}")'


@dataclass(frozen=True, slots=True)
class Term(Query):
    """A term of the inverted index, scored by the field's similarity."""

    field: str
    text: str

    def __str__(self) -> str:
        return f"{self.field}:{self.text}"


@dataclass(frozen=True, slots=True)
class Synonyms(Query):
    """Terms scored as one: frequencies add up, and the document frequency is the greatest."""

    field: str
    texts: tuple[str, ...]

    def __str__(self) -> str:
        return f"Synonym({' '.join(f'{self.field}:{text}' for text in self.texts)})"


@dataclass(frozen=True, slots=True)
class Phrase(Query):
    """`slots[i]` holds the terms of which one must stand at `positions[i]`."""

    field: str
    slots: tuple[tuple[str, ...], ...]
    positions: tuple[int, ...]
    slop: int = 0

    def __str__(self) -> str:
        words = ["?"] * (max(self.positions, default=-1) + 1)
        for position, slot in zip(self.positions, self.slots, strict=True):
            words[position] = slot[0] if len(slot) == 1 else f"({' '.join(slot)})"
        return f'{self.field}:"{" ".join(words)}"' + (f"~{self.slop}" if self.slop else "")


@dataclass(frozen=True, slots=True)
class TermSet(Query):
    """Any of these terms of the inverted index, with a constant score."""

    field: str
    texts: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.field}:({' '.join(self.texts)})"


@dataclass(frozen=True, slots=True)
class Range(Query):
    """A value between two bounds, where None is open, with a constant score.

    Bytes on a field that has postings and no column range over its terms.
    """

    field: str
    low: Value | None
    high: Value | None
    include_low: bool = True
    include_high: bool = True

    def __str__(self) -> str:
        opening, closing = "[" if self.include_low else "{", "]" if self.include_high else "}"
        return f"{self.field}:{opening}{_show(self.low)} TO {_show(self.high)}{closing}"


@dataclass(frozen=True, slots=True)
class ValueSet(Query):
    """Any of these values of a column, with a constant score."""

    field: str
    values: tuple[Value, ...]

    def __str__(self) -> str:
        return f"{self.field}:{{{' '.join(map(_show, self.values))}}}"


@dataclass(frozen=True, slots=True)
class Exists(Query):
    """A value in one concrete field."""

    field: str

    def __str__(self) -> str:
        return f"FieldExistsQuery [field={self.field}]"


@dataclass(frozen=True, slots=True)
class Ids(Query):
    ids: tuple[str, ...]

    def __str__(self) -> str:
        return f"_id:({' '.join(self.ids)})"


@dataclass(frozen=True, slots=True)
class Bool(Query):
    """Lucene's BooleanQuery: with neither `must` nor `filter`, at least one `should` has to match."""

    unscored = ("filter", "must_not")

    must: tuple[Query, ...] = ()
    filter: tuple[Query, ...] = ()
    should: tuple[Query, ...] = ()
    must_not: tuple[Query, ...] = ()
    min_should_match: int = 0

    def children(self) -> tuple[Query, ...]:
        return self.must + self.filter + self.should + self.must_not

    def __str__(self) -> str:
        groups = (("+", self.must), ("-", self.must_not), ("", self.should), ("#", self.filter))
        text = " ".join(sign + _as_clause(clause) for sign, clauses in groups for clause in clauses)
        return f"({text})~{self.min_should_match}" if self.min_should_match else text


@dataclass(frozen=True, slots=True)
class DisMax(Query):
    queries: tuple[Query, ...]
    tie_breaker: float = 0.0

    def __str__(self) -> str:
        text = f"({' | '.join(map(_as_clause, self.queries))})"
        return f"{text}~{java_float(self.tie_breaker)}" if self.tie_breaker else text


@dataclass(frozen=True, slots=True)
class ConstantScore(Query):
    unscored = ("query",)

    query: Query

    def __str__(self) -> str:
        return f"ConstantScore({self.query})"


@dataclass(frozen=True, slots=True)
class Boost(Query):
    query: Query
    boost: float

    def __str__(self) -> str:
        return f"({self.query})^{java_float(self.boost)}"


@dataclass(frozen=True, slots=True)
class Boosting(Query):
    unscored = ("negative",)

    positive: Query
    negative: Query
    negative_boost: float

    def __str__(self) -> str:
        factor = f"boost(queryboost(score({self.negative}))^{java_float(self.negative_boost)})"
        return f"FunctionScoreQuery({self.positive}, scored by {factor})"


def boosted(query: Query, boost: float) -> Query:
    return query if boost == 1.0 or isinstance(query, MatchNone) else Boost(query, float32(boost))


def best_of(choices: Sequence[Query], tie_breaker: float) -> Query:
    return choices[0] if len(choices) == 1 else DisMax(tuple(choices), tie_breaker)


def _as_clause(query: Query) -> str:
    return f"({query})" if isinstance(query, Bool) else str(query)


def _show(value: Value | None) -> str:
    if value is None:
        return "*"
    if isinstance(value, bytes):
        text = value.decode(errors="replace")
        return text if text.isprintable() and text.encode() == value else f"[{value.hex(' ')}]"
    return java_double(value) if isinstance(value, float) else str(value)


@dataclass(frozen=True, slots=True)
class BlendedTerm(Query):
    """A term scored as if `doc_freq` documents of the shard held it."""

    term: Term
    doc_freq: int

    def __str__(self) -> str:
        return str(self.term)
