"""The statements that count the matches and find a page of them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from esplan.backends.sql.dialects import Statement, all_of, any_of
from esplan.backends.sql.fields import in_byte_order, reference
from esplan.backends.sql.queries import Target, condition
from esplan.backends.sql.scores import score
from esplan.grammar.base import INT_MAX
from esplan.planner.form import CompiledForm, Refusal
from esplan.planner.sort import ByField, SortKey
from esplan.planner.tree import Value

_SORTED_AS = {"string": "TEXT", "float": "DOUBLE", "double": "DOUBLE", "unsigned_long": "DECIMAL(20, 0)"}


class Key(NamedTuple):
    value: str
    type: str
    descending: bool
    nulls_last: bool = True


class Matches:
    """`selected` holds for the rows that aggregations see."""

    def __init__(self, form: CompiledForm, target: Target) -> None:
        self._form, self._target = form, target
        self.selected = condition(form.query, target)
        self._score = score(form.query, target, 1.0) if form.needs_scores else None
        if form.min_score is not None:
            least = f"{self._score} >= {target.write.value(form.min_score, 'REAL')}"
            self.selected = all_of([self.selected, least])
        shown = [condition(form.post_filter, target)] if form.post_filter else []
        self._shown = all_of([self.selected, *shown])

    def count(self, *, exact: bool = False) -> Statement:
        rows = f"{self._target.rows} WHERE {self._shown}"
        if not exact and self._form.count_up_to < INT_MAX:
            rows = f"(SELECT 1 FROM {rows} LIMIT {self._form.count_up_to + 1}) AS _first"
        return self._target.write.statement("the number of hits", f"SELECT COUNT(*) AS total FROM {rows}")

    def best_score(self) -> Statement:
        sql = f"SELECT MAX({self._score}) AS max_score FROM {self._target.rows} WHERE {self._shown}"
        return self._target.write.statement("the best score", sql)

    def page(self, columns: Sequence[str]) -> Statement:
        """Each row has the columns, then a value for each key of the sort, and then any score."""
        form, target = self._form, self._target
        keys = [self._key(key) for key in form.sort]
        selected = [*columns, *(f"{key.value} AS _sort{place}" for place, key in enumerate(keys))]
        selected += [f"{self._score} AS _score"] if self._score else []
        order = [ordered(f"_sort{place}", key.descending, key.nulls_last) for place, key in enumerate(keys)]
        order = order or ["_score DESC"]
        if id := target.table.id:
            order.append(
                in_byte_order(target.id()) if id.field_type == "keyword" else reference(target.write, id)
            )
        where = self._shown
        if form.search_after:
            where = all_of([where, behind(target, keys, form.search_after)])
        sql = f"SELECT {', '.join(selected)}\nFROM {target.rows}\nWHERE {where}\nORDER BY {', '.join(order)}"
        sql += f" LIMIT {form.size} OFFSET {form.start}" if form.start else f" LIMIT {form.size}"
        return target.write.statement("the hits", sql)

    def _key(self, key: SortKey) -> Key:
        if not isinstance(key, ByField):
            return Key(self._target.write.cast(str(self._score), "DOUBLE"), "DOUBLE", key.descending)
        type = _SORTED_AS.get(key.type, "BIGINT")
        value = self._sort_value(key, type)
        if key.missing is not None:
            value = f"COALESCE({value}, {self._target.write.value(key.missing, type)})"
        return Key(
            in_byte_order(f"({value})") if type == "TEXT" else value, type, key.descending, key.missing_last
        )

    def _sort_value(self, key: ByField, type: str) -> str:
        write = self._target.write
        if self._target.table.mapping.field(key.field) is None:
            return write.cast("NULL", type)
        values = self._target.values(key.field, key)
        if key.type == "date_nanos" or (values.type != type and type != "DOUBLE"):
            raise Refusal(key, f"SQL does not turn [{key.field}] into [{key.type}] as Elasticsearch does")
        if values.many and key.mode not in ("min", "max"):
            raise Refusal(key, "of an array's values only the least or the greatest can be taken")
        value = values.of_array(key.mode) if values.many else values.single()
        return value if type == "TEXT" else write.cast(value, type)


def ordered(value: str, descending: bool, nulls_last: bool = True) -> str:
    return f"{value} {'DESC' if descending else 'ASC'} NULLS {'LAST' if nulls_last else 'FIRST'}"


def behind(target: Target, keys: Sequence[Key], after: Sequence[Value | None]) -> str:
    """Whether a row sorts strictly after these values."""
    later = "FALSE"
    for (value, type, descending, nulls_last), bound in reversed(list(zip(keys, after, strict=True))):
        if bound is None:
            same, past = f"{value} IS NULL", [] if nulls_last else [f"{value} IS NOT NULL"]
        else:
            constant = target.write.value(bound, "DOUBLE" if isinstance(bound, float) else type)
            same, past = f"{value} = {constant}", [f"{value} {'<' if descending else '>'} {constant}"]
            past += [f"{value} IS NULL"] if nulls_last else []
        later = any_of(past if later == "FALSE" else [*past, all_of([same, later])])
    return later
