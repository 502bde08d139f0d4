"""Indices, shards, and the phases of a search."""
