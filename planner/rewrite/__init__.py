"""Simplifying a query tree. No rule changes what matches, nor any score that is needed."""

from esplan.planner.rewrite.driver import RULES, Rule, Step, rewrite

__all__ = ["RULES", "Rule", "Step", "rewrite"]
