"""The syntax of Painless."""
