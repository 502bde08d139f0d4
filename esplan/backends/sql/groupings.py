"""One GROUP BY: the buckets of an aggregation, under those of all the aggregations around it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from esplan.backends.sql.dialects import Statement, all_of
from esplan.backends.sql.fields import ROW, in_byte_order
from esplan.backends.sql.queries import Target
from esplan.backends.sql.rounding import Rounded, rounded
from esplan.planner.aggregations.rounding import DateSteps, NumberSteps, Steps
from esplan.planner.aggregations.sources import Source
from esplan.planner.aggregations.tree import Aggregation
from esplan.planner.form import Refusal

Group: TypeAlias = tuple[Any, ...]  # A key for each of the aggregations around, from the outermost.

_SQL_TYPES = {"keyword": "TEXT", "double": "DOUBLE", "unsigned_long": "DECIMAL(20, 0)"}


class Joins(NamedTuple):
    """What FROM needs besides the table: lists that are spread into rows, and then JOIN clauses."""

    spread: tuple[str, ...] = ()
    clauses: str = ""

    @classmethod
    def of(cls, *parts: Joins) -> Joins:
        return cls(
            tuple(each for part in parts for each in part.spread), "".join(part.clauses for part in parts)
        )

    def around(self, rows: str) -> str:
        for column in self.spread:
            rows = f"(SELECT *, {column} FROM {rows}) AS {ROW}"
        return rows + self.clauses


NO_JOINS = Joins()


@dataclass(eq=False)
class Grouping:
    """Its statement gives the `keys`, `doc_count` and the `measures`. Running it fills in `rows`."""

    target: Target
    purpose: str
    conditions: tuple[str, ...]
    joins: Joins = NO_JOINS
    keys: tuple[str, ...] = ()
    family: list[Grouping] = field(default_factory=list)
    """All those of the request, parents first."""
    measures: list[str] = field(default_factory=list)
    cut: Callable[[str], str] | None = None
    """Turns the statement into one that gives only some of the groups."""
    rows: dict[Group, Sequence[Any]] = field(default_factory=dict)
    """By its keys, the rest of each row."""

    def narrowed(
        self, node: Aggregation, conditions: Sequence[str], joins: Joins = NO_JOINS, keys: Sequence[str] = ()
    ) -> Grouping:
        purpose = f"{self.purpose}>{node.name}" if self.purpose else node.name
        all_conditions, all_keys = (*self.conditions, *conditions), (*self.keys, *keys)
        inner = Grouping(
            self.target, purpose, all_conditions, Joins.of(self.joins, joins), all_keys, self.family
        )
        self.family.append(inner)
        return inner

    def measure(self, aggregate: str) -> int:
        """Its place in each of `rows`."""
        if aggregate not in self.measures:
            self.measures.append(aggregate)
        return 1 + self.measures.index(aggregate)

    def column(self, place: int, groups: Sequence[Group], default: Any) -> list[Any]:
        found = (row[place] if (row := self.rows.get(group)) else None for group in groups)
        return [default if value is None else value for value in found]

    def statement(self) -> Statement:
        keys = [f"{key} AS key{place}" for place, key in enumerate(self.keys)]
        measures = [
            f"{each} AS {each.partition('(')[0].lower()}{place}" for place, each in enumerate(self.measures)
        ]
        sql = f"SELECT {', '.join([*keys, 'COUNT(*) AS doc_count', *measures])}"
        sql += f"\nFROM {self.joins.around(self.target.rows)}\nWHERE {all_of(self.conditions)}"
        sql += f"\nGROUP BY {', '.join(str(place + 1) for place in range(len(keys)))}" if keys else ""
        purpose = f"the aggregation {self.purpose}" if self.purpose else "the outermost metrics"
        return self.target.write.statement(purpose, self.cut(sql) if self.cut else sql)


class Reading(NamedTuple):
    """A source's value in each row, once `joins` have given a document a row for each. NULL is none."""

    value: str
    type: str
    joins: Joins = NO_JOINS
    multiplies: bool = False


def read(
    target: Target, source: Source, node: Aggregation, steps: Steps | None = None, *, distinct: bool = True
) -> Reading:
    """With `distinct`, a document has each key once, however many of its values round to it."""
    _require_plain(source, steps, node)
    write, type = target.write, _SQL_TYPES.get(source.kind, "BIGINT")
    values = target.values(source.field, node) if source.field else None

    def key(value: str) -> Rounded:
        value = value if values and values.type == type else write.cast(value, type)
        if source.missing is not None:
            value = f"COALESCE({value}, {write.value(source.missing, type)})"
            value = in_byte_order(value) if type == "TEXT" else value
        return rounded(write, value, steps) if isinstance(steps, NumberSteps | DateSteps) else Rounded(value)

    key_type = "DOUBLE" if isinstance(steps, NumberSteps) else "BIGINT" if steps else type
    if not (values and values.many):
        single = key(values.single() if values else "NULL")
        return Reading(single.key, key_type, Joins(clauses=single.join))
    alias, absent = write.alias("values"), key("NULL")
    if write.dialect == "duckdb" and not absent.join:  # Its lateral joins are many times slower.
        keys = values.listed(lambda value: key(value).key)
        keys = f"LIST_DISTINCT({keys})" if distinct else keys
        joins = Joins((f"UNNEST(CASE WHEN {values.present()} THEN {keys} ELSE [NULL] END) AS {alias}",))
        value = f"{ROW}.{alias}"
    else:
        rows, element = values.elements()
        each = key(element)
        keys = f"SELECT {'DISTINCT ' * distinct}{each.key} AS value FROM {rows}{each.join}"
        joins = Joins(clauses=f" LEFT JOIN LATERAL ({keys} WHERE {element} IS NOT NULL) AS {alias} ON TRUE")
        value = f"{alias}.value"
    if source.missing is not None:
        joins, value = Joins.of(joins, Joins(clauses=absent.join)), f"COALESCE({value}, {absent.key})"
    return Reading(in_byte_order(value) if key_type == "TEXT" else value, key_type, joins, True)


def _require_plain(source: Source, steps: Steps | None, node: Aggregation) -> None:
    if source.script:
        raise Refusal(node, "SQL cannot run its script")
    if source.kind in ("ip", "geo_point", "range"):
        raise Refusal(node, f"SQL cannot read values of the kind [{source.kind}]")
    if isinstance(steps, DateSteps) and source.kind == "double":
        raise Refusal(node, "SQL does not turn fractions into dates as Elasticsearch does")
