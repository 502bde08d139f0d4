"""glibc keeps what a large job has freed, in an arena for each thread. Other allocators return it."""

import sys

ARENAS = 4  # With fewer, a load leaves holes in the event loop's arena, which slow each later search by 5%.
_M_ARENA_MAX = -8


def release_freed_memory() -> None:
    _call_glibc("malloc_trim", 0)


def share_freed_memory() -> None:
    """Let threads share a few arenas, which bounds the peak of indexing. For a process of esplan's own."""
    _call_glibc("mallopt", _M_ARENA_MAX, ARENAS)


def _call_glibc(name: str, *arguments: int) -> None:
    if sys.platform == "linux":
        import ctypes

        if function := getattr(ctypes.CDLL(None), name, None):
            function(*arguments)
