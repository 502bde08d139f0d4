"""What a request means, and how to run it."""
