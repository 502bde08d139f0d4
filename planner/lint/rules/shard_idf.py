"""A term whose IDF differs enough between shards to reorder the hits.

Each shard scores with its own statistics, so with few documents a term can be rare on one and common on
another. The warning shows the ranking under `dfs_query_then_fetch` beside the one that you get. It needs
documents and more than one shard: `validate --docs`, `search`, `plan`, `explain` and `profile` report it.
"""

from esplan.planner.lint.rule import Rule

rule = Rule(__name__, "data")  # It runs searches, so its check is in engine/insight.
