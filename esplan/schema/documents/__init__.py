"""From the sources of a bulk to the values that storage indexes."""

from esplan.schema.documents.parsing import parse_documents

__all__ = ["parse_documents"]
