"""Stretches of token positions, for the span and intervals queries, a whole segment at a time."""
