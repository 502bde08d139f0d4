"""Classes of character as Java defines them, and the escapes of settings that name characters."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable

from esplan.runtime.errors import EsplanError

_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f"}


def is_whitespace(char: str) -> bool:
    return char.isspace() and char not in "\x85\xa0\u2007\u202f"


CLASSES: dict[str, Callable[[str], bool]] = {
    "letter": str.isalpha,
    "digit": str.isdecimal,
    "whitespace": is_whitespace,
    "punctuation": lambda char: unicodedata.category(char)[0] == "P",
    "symbol": lambda char: unicodedata.category(char)[0] == "S",
}
WHITESPACE = "".join(filter(is_whitespace, map(chr, range(0x3001))))


def utf16_length(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2


def utf16_offsets(text: str) -> Callable[[int], int]:
    """Turns an index of `text` into the offset that Java would give."""
    wide = [match.start() for match in re.finditer("[\U00010000-\U0010ffff]", text)]
    return lambda index: index + bisect_left(wide, index)


def unescape(text: str) -> str:
    plain = re.sub(
        r"\\u([0-9a-fA-F]{4})|\\(.)", lambda m: chr(int(m[1], 16)) if m[1] else _ESCAPES.get(m[2], m[2]), text
    )
    return plain.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def split_rule(rule: str) -> tuple[str, str]:
    """The two sides of `a => b`."""
    left, arrow, right = rule.rpartition("=>")
    if not arrow or not left.strip(" \t"):
        raise EsplanError(f"Invalid mapping rule : [{rule}]")
    return unescape(left.strip(" \t")), unescape(right.strip(" \t"))
