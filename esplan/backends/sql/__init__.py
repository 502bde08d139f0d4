"""Searching a table of DuckDB or PostgreSQL."""

from esplan.backends.sql.backend import SqlBackend, connect, to_sql
from esplan.backends.sql.dialects import Statement
from esplan.backends.sql.tables import Column, Table

__all__ = ["Column", "SqlBackend", "Statement", "Table", "connect", "to_sql"]
