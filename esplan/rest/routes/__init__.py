"""One module for each family of endpoints. Each registers its own routes."""
