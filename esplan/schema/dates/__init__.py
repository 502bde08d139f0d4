"""Dates as Java reads and prints them. Instants are plain integers, so no year is out of reach."""
