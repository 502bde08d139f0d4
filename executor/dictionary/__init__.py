"""Finding the terms of a sorted dictionary that match a pattern, without reading them all."""
