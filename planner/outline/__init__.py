"""What the planner makes of a request, for people to read. None of it needs data."""
