"""One module for each family of aggregators."""
