"""Snapshots: what is kept of a value, how it is written, and how two of them differ."""
