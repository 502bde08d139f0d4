"""The pytest plugin and its golden files."""
