"""Java's hash codes, where they show in an answer."""


def java_string_hash(text: str) -> int:
    """`String.hashCode`."""
    units, code = text.encode("utf-16-le"), 0
    for low, high in zip(units[::2], units[1::2], strict=True):
        code = (31 * code + (high << 8 | low)) & 0xFFFFFFFF
    return code - (code >> 31 << 32)
