"""Painless, compiled to closures over Java's values, and mustache. Nothing here knows about segments."""
