"""Reports that help a person understand a search: its plan, its scores, its misses and its time."""
