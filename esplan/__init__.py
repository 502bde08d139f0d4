"""A compiler, planner and executor for Elasticsearch's query DSL."""
