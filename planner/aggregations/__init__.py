"""The aggregation tree. Each module holds a family's nodes beside the functions that compile them."""

from esplan.planner.aggregations.compiler import compile_aggregations
from esplan.planner.aggregations.tree import Aggregation, AggregationsPlan

__all__ = ["Aggregation", "AggregationsPlan", "compile_aggregations"]
