"""One rule a file. Its docstring is its page: prose, a request that breaks it, and one that does not."""
