"""Names with `*` in them, as fields and indices are picked."""


def simple_match(pattern: str, name: str) -> bool:
    """Whether `name` fits `pattern`, where `*` stands for any text. It never backtracks."""
    if "*" not in pattern:
        return pattern == name
    first, *middle, last = pattern.split("*")
    at, end = len(first), len(name) - len(last)
    if at > end or not name.startswith(first) or not name.endswith(last):
        return False
    for piece in middle:
        if (at := name.find(piece, at, end)) < 0:
            return False
        at += len(piece)
    return True
