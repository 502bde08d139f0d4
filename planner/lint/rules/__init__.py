"""One rule a file. Its docstring is its documentation, with a request that breaks it and one that does not."""
