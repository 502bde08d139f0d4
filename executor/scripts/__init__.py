"""Scripts over a segment's rows."""
