"""Real clients that reach an engine in the same process, with no socket."""
