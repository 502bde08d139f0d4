"""A search across shards, phase by phase: can-match, DFS, query, reduce and fetch."""
