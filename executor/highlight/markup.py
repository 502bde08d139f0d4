"""Writing a fragment with its tags."""

from collections.abc import Iterable

from esplan.planner.highlight import Style

_HTML = str.maketrans({'"': "&quot;", "&": "&amp;", "<": "&lt;", ">": "&gt;", "'": "&#x27;", "/": "&#x2F;"})

Mark = tuple[int, int, int]  # start, end, and which of the tags to use


def marked(text: str, start: int, end: int, marks: Iterable[Mark], style: Style) -> str:
    """`text[start:end]` with tags around the marks, which ascend. Those that overlap become one."""
    pieces: list[str] = []
    pre_tags, post_tags, reached = style.pre_tags, style.post_tags, -1
    for first, last, tag in marks:
        if first >= reached:
            pieces += text[start:first], pre_tags[tag % len(pre_tags)], "", post_tags[tag % len(post_tags)]
            start, reached = max(first, start), last
        elif last > reached:
            reached = last
        pieces[-2] += text[start : min(reached, end)]
        start = min(reached, end)
    pieces.append(text[start:end])
    if style.encoder == "html":
        pieces[::2] = [piece.translate(_HTML) for piece in pieces[::2]]
    return "".join(pieces)
