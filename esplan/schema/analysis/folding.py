"""Folding letters, digits and punctuation to ASCII."""

import unicodedata

from esplan.schema.analysis.scanner import Lazy


def _fold(char: str) -> str:
    plain = "".join(c for c in unicodedata.normalize("NFKD", char) if not unicodedata.combining(c))
    return plain if plain and plain.isascii() else char


_FOLDED = Lazy(_fold)


def fold_to_ascii(term: str) -> str:
    return term if term.isascii() else term.translate(_FOLDED)
