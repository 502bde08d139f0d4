"""Painless, compiled to closures over Java's values. Nothing here knows about segments."""
