"""Aggregations as a request writes them. Each module holds a family, loaded when one is first used."""

from esplan.grammar.aggregations.base import Aggregations, Definition, aggregation_models, parse_aggregations

__all__ = ["Aggregations", "Definition", "aggregation_models", "parse_aggregations"]
