"""A graph of each segment's vectors: a hierarchical navigable small world (Malkov and Yashunin, 2016)."""
