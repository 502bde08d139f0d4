"""Handing freed memory back to the operating system."""

import sys


def release_freed_memory() -> None:
    """glibc keeps what a large job freed, in an arena for each thread. Other allocators return it."""
    if sys.platform == "linux":
        import ctypes

        if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
            trim(0)
