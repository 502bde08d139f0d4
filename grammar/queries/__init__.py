"""The queries of the DSL: one model for each, one module for each family."""

from esplan.grammar.queries.base import AnyQuery, FieldQuery, QueryModel, parse_query

__all__ = ["AnyQuery", "FieldQuery", "QueryModel", "parse_query"]
