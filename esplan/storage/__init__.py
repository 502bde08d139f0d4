"""Immutable segments and the write-ahead log."""
