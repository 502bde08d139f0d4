"""Generated names for nodes and indices."""

from base64 import urlsafe_b64encode
from random import Random, SystemRandom


class Identifiers:
    def __init__(self, *, seeded: bool) -> None:
        self._random = Random(0) if seeded else SystemRandom()

    def uuid(self) -> str:
        return urlsafe_b64encode(self._random.randbytes(16)).decode().rstrip("=")
