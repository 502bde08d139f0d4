"""What may be said: models of requests and mappings, and the grammars of the strings inside them."""
