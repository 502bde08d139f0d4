"""Text analysis: character filters, a tokenizer and token filters, as Elasticsearch names and runs them."""

from esplan.schema.analysis.analyzer import Analyzer
from esplan.schema.analysis.catalog import Analysis
from esplan.schema.analysis.tokens import Token

__all__ = ["Analysis", "Analyzer", "Token"]
