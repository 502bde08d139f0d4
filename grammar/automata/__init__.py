"""Patterns over text (Lucene's regular expressions, wildcards, prefixes) as finite automata."""
