"""Scores and boosts as Java holds and prints them."""

from esplan.schema.numbers import float32, java_text

__all__ = ["FLOAT32_MAX", "float32", "java_double", "java_float"]

FLOAT32_MAX = 3.4028234663852886e38

java_double = java_text


def java_float(value: float) -> str:
    return java_text(value, single=True)
