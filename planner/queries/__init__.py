"""For each family of queries, its compile functions and the tree nodes that only it needs."""
