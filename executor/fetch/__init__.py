"""The fetch phase: from the numbers of the winning documents to their hits."""

from esplan.executor.fetch.hits import fetch_hits

__all__ = ["fetch_hits"]
