"""The query tree, compiled for other engines."""
