"""Running aggregations: each shard collects plain data, which the reduce phase merges and prints.

An aggregator never sees one bucket at a time. It gets a `Scope`, the documents of all its parent's
buckets, and answers with arrays that have an entry for each.
"""

from esplan.executor.aggregations.phases import Partial, collect, reduce

__all__ = ["Partial", "collect", "reduce"]
