"""Measuring how good the hits are: against ratings, or against an exact search."""
