"""Users' regular expressions, in Java's dialect and under a time limit."""

import math
import re
from collections.abc import Callable
from typing import Any, TypeAlias

from esplan.runtime.errors import EsplanError
from esplan.runtime.patience import may_block

Match: TypeAlias = Any

SECONDS = 1.0  # For one text, and again for each million characters.
MAX_LENGTH = 10_000
MAX_REPEATS = 100_000  # The library unrolls counted repeats.

_INLINE_FLAGS = {"CASE_INSENSITIVE": "i", "MULTILINE": "m", "DOTALL": "s", "COMMENTS": "x"}
_OTHER_FLAGS = ("UNICODE_CASE", "UNICODE_CHARACTER_CLASS", "UNICODE_CHAR_CLASS", "UNIX_LINES", "LITERAL")
_ASCII_CLASSES = {"w": "a-zA-Z0-9_", "d": "0-9", "s": r"\x20\t-\r"}
_POSIX = "Lower Upper Alpha Digit Alnum Punct Graph Print Blank Cntrl XDigit Space".split()  # noqa: SIM905
_ESCAPE = re.compile(r"\\Q(.*?)(?:\\E|\Z)|\\([pP])\{(\w+)\}|\\x\{(\w{1,6})\}|\\k<(\w+)>|\\(.)", re.DOTALL)


def seconds_for(text: str) -> float:
    may_block()
    return SECONDS * (1 + len(text) / 1e6)


def too_slow(pattern: str, text: str) -> EsplanError:
    reason = f"The regular expression [{pattern}] took too long on a text of [{len(text)}] characters"
    return EsplanError(reason, code="slow-regex", help="avoid repeats inside repeats")


class JavaRegex:
    def __init__(self, pattern: str, flags: str = "") -> None:
        import regex

        names = [name.strip().upper() for name in flags.split("|") if name.strip()]
        for name in names:
            if name not in _INLINE_FLAGS and name not in _OTHER_FLAGS:
                raise EsplanError(f"Unknown regex flag [{name}]")
        _check_size(pattern)
        unicode = "(?U)" in pattern or any(name.startswith("UNICODE_CHAR") for name in names)
        ours = _ESCAPE.sub(lambda escape: _translate(escape, unicode), pattern.replace("(?U)", ""))
        inline = "".join(_INLINE_FLAGS.get(name, "") for name in names)
        self.pattern = pattern
        try:
            self._compiled = regex.compile(
                f"(?V1{inline}-f)" + (re.escape(pattern) if "LITERAL" in names else ours)
            )
        except (regex.error, RecursionError, OverflowError) as error:
            raise EsplanError(f"{error}\n{pattern}", "pattern_syntax_exception") from None
        self.groups: int = self._compiled.groups

    def matches(self, text: str) -> list[Match]:
        try:
            return list(self._compiled.finditer(text, timeout=seconds_for(text)))
        except TimeoutError:
            raise too_slow(self.pattern, text) from None

    def matches_whole(self, text: str) -> bool:
        return self.whole_match(text) is not None

    def whole_match(self, text: str) -> Match | None:
        try:
            return self._compiled.fullmatch(text, timeout=seconds_for(text))
        except TimeoutError:
            raise too_slow(self.pattern, text) from None

    def replacement(self, template: str) -> Callable[[Match], str]:
        """What a match becomes under a template with `$1`, `${name}` and backslashes."""
        parts: list[tuple[str, int | str | None]] = []
        for escaped, number, name, plain in re.findall(r"(?s)\\(.)|\$([0-9]{1,9})|\$\{(\w+)\}|(.)", template):
            digits = len(number)
            while digits > 1 and int(number[:digits]) > self.groups:
                digits -= 1
            group = int(number[:digits]) if number else name or None
            if plain == "$" or group not in (None, *range(self.groups + 1), *self._compiled.groupindex):
                raise EsplanError(f"Illegal group reference in the replacement [{template}]")
            parts.append((escaped + plain + number[digits:], group))
        return lambda match: "".join(text if g is None else (match[g] or "") + text for text, g in parts)


def _check_size(pattern: str) -> None:
    if len(pattern) <= MAX_LENGTH:
        counts = [
            (after, int(count) or 1)
            for after, count in re.findall(r"(?<!\\x)(?<=(.))\{([0-9]{1,12})", pattern)
        ]
        nested = math.prod(count for after, count in counts if after in ")}")
        if nested * max(sum(count for after, count in counts if after not in ")}"), 1) <= MAX_REPEATS:
            return
    limits = f"[{MAX_LENGTH}] characters or [{MAX_REPEATS}] counted repeats"
    raise EsplanError(f"The regular expression [{pattern[:100]}] has more than {limits}")


def _translate(escape: re.Match[str], unicode: bool) -> str:
    quoted, sign, name, point, group, letter = escape.groups()
    if quoted is not None:
        return re.escape(quoted)
    if name in _POSIX and not unicode:
        return rf"[{'^' * (sign == 'P')}[:{name.lower()}:]&&\x00-\x7f]"
    if name:
        return rf"\{sign}{{{name.removeprefix('java').removeprefix('Is')}}}"
    if point or group:
        return rf"\U{point:0>8}" if point else f"(?P={group})"
    if letter.lower() in _ASCII_CLASSES and not unicode:
        return f"[{'^' * letter.isupper()}{_ASCII_CLASSES[letter.lower()]}]"
    return {"Z": r"(?=\n?\Z)", "z": r"\Z", "e": r"\x1b"}.get(letter, escape[0])
