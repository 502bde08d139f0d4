"""For the rules that look inside a query_string."""

from collections.abc import Iterator

from esplan.grammar.queries.fulltext import QueryStringQuery
from esplan.grammar.query_string import Clause, Group, parse_query_string


def clauses_of(model: QueryStringQuery) -> Iterator[Clause]:
    """At every depth."""
    pending = [] if model.escape or not model.query.strip() else [parse_query_string(model.query)]
    while pending:
        for clause in pending.pop().clauses:
            yield clause
            if isinstance(clause.value, Group):
                pending.append(clause.value)
