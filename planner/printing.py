"""Scores and boosts as Java holds and prints them."""

from esplan.schema.numbers import float32, java_text

__all__ = ["float32", "java_double", "java_float"]

java_double = java_text


def java_float(value: float) -> str:
    return java_text(value, single=True)
