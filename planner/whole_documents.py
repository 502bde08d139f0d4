"""The filter that Elasticsearch adds to keep nested objects out of the hits.

A search here starts from whole documents and needs none, but validation and explanations show it.
"""

from esplan.planner import tree
from esplan.planner.queries.joins import Nested
from esplan.planner.tree import Query
from esplan.schema.mapping import Mapping

WHOLE_DOCUMENTS = tree.Exists("_primary_term")


def as_lucene_runs(query: Query, alias_filter: Query | None, mapping: Mapping) -> Query:
    filters: tuple[Query, ...] = (alias_filter,) if alias_filter else ()
    if mapping.nested_paths and all(_might_match_nested(part, mapping) for part in (query, *filters)):
        filters = (WHOLE_DOCUMENTS, *filters)
    return tree.Bool((query,), filters) if filters else query


def _might_match_nested(query: Query, mapping: Mapping) -> bool:
    """As Elasticsearch judges it: only from the fields of terms and ranges, and the level of a join."""
    if isinstance(query, tree.ConstantScore | tree.Boost):
        return _might_match_nested(query.query, mapping)
    if isinstance(query, tree.Term | tree.TermSet | tree.Range | tree.ValueSet):
        field = mapping.field(query.field)
        return field is not None and field.nested_path is not None
    if isinstance(query, tree.Bool):
        if required := query.must + query.filter:
            return all(_might_match_nested(clause, mapping) for clause in required)
        return any(_might_match_nested(clause, mapping) for clause in query.should)
    return query.level is not None if isinstance(query, Nested) else not isinstance(query, tree.MatchNone)
