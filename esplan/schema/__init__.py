"""Field types, analysis, and a document's way to terms and columns."""
