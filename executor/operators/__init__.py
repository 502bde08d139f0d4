"""Queries that are expanded or computed outside the window kernel. Each file registers its own."""
