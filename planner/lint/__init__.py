"""Warnings about requests that Elasticsearch accepts, but that are silently wrong or slow."""

from esplan.planner.lint.rule import Rule, all_rules, lint, select_rules

__all__ = ["Rule", "all_rules", "lint", "select_rules"]
