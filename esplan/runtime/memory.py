"""glibc keeps what a large job has freed, in an arena for each thread. Other allocators return it."""

import sys

_M_ARENA_MAX = -8


def release_freed_memory() -> None:
    _call_glibc("malloc_trim", 0)


def share_freed_memory() -> None:
    """Let all threads use one arena, which halves the peak of indexing. For a process of esplan's own."""
    _call_glibc("mallopt", _M_ARENA_MAX, 1)


def _call_glibc(name: str, *arguments: int) -> None:
    if sys.platform == "linux":
        import ctypes

        if function := getattr(ctypes.CDLL(None), name, None):
            function(*arguments)
