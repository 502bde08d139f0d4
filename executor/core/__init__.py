"""The window kernel, which runs the core operators of any plan."""
