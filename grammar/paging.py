"""The bodies that move and end scrolls and points in time."""

from esplan.grammar.base import Model, OneOrMany


class NextPage(Model):
    scroll_id: str | None = None
    scroll: str | None = None


class ClearScroll(Model):
    scroll_id: OneOrMany[str] = ()


class OpenPointInTime(Model):
    unsupported_keys = frozenset({"index_filter", "project_routing"})


class ClosePointInTime(Model):
    id: str
