"""Shards on Ray. The engine stays the one coordinator, and each copy of a shard is an actor."""
