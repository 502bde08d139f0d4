"""The indices that are measured: their documents, and the state in which loading leaves them."""

import json
import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from esplan.runtime.json import Json

LEGS = 4
# Three tiers, none of them full, so that no merge is due.
TWENTY_SEGMENTS = (200,) * 9 + (20,) * 9 + (1,) * 2
_YEAR = re.compile(rb'(?<="ts": ")\d{4}')


class Corpus(NamedTuple):
    name: str
    definition: Json
    size: int
    lines: Callable[[], Iterator[bytes]]
    numbered: bool = False  # Whether a document's id is its number, or is left to the server.
    segments: tuple[int, ...] = ()  # Their relative sizes. Without any, each shard is merged to one.
    deleted: range = range(0)

    @property
    def live(self) -> int:
        return self.size - len(self.deleted)


class DataFolder(NamedTuple):
    path: Path
    limit: int | None = None

    def lines(self, name: str) -> list[bytes]:
        return _read(self.path / f"{name}.ndjson", self.limit)

    def copied(self, name: str, copies: int = 1, kind: str | None = None) -> Corpus:
        lines, definition = self.lines(name), json.loads((self.path / f"{name}.index.json").read_bytes())
        size = len(lines) * copies
        return Corpus(f"bench-{kind or name}-{size}", definition, size, partial(_copies, lines, copies))

    def edited(self) -> Corpus:
        return self.copied("text", kind="edited")._replace(numbered=True)

    def segmented(self) -> Corpus:
        corpus = _with_settings(self.copied("text", kind="segmented"), refresh_interval=-1)
        return corpus._replace(numbered=True, segments=TWENTY_SEGMENTS, deleted=range(0, corpus.size, 10))

    def sharded(self) -> Corpus:
        return _with_settings(self.copied("text", kind="sharded"), number_of_shards=5)._replace(numbered=True)

    def trips(self) -> Corpus:
        """Each document holds some consecutive flights as nested objects."""
        flights, lines = self.copied("flights"), self.lines("flights")
        mappings = {"properties": {"legs": {"type": "nested", **flights.definition["mappings"]}}}
        starts = range(0, len(lines), LEGS)

        def trips() -> Iterator[bytes]:
            return (b'{"legs":[%b]}' % b",".join(lines[start : start + LEGS]) for start in starts)

        definition = flights.definition | {"mappings": mappings}
        return Corpus(f"bench-trips-{len(starts)}", definition, len(starts), trips)


@cache
def _read(path: Path, limit: int | None) -> list[bytes]:
    with path.open("rb") as file:
        return [line.strip() for line in islice(file, limit)]


def _copies(lines: list[bytes], copies: int) -> Iterator[bytes]:
    """Each copy of a document with a `ts` moves a year on."""
    yield from lines
    for years in range(1, copies):
        later = partial(_year_after, years)
        yield from (_YEAR.sub(later, line) for line in lines) if _YEAR.search(lines[0]) else lines


def _year_after(years: int, year: re.Match[bytes]) -> bytes:
    return b"%d" % (int(year[0]) + years)


def _with_settings(corpus: Corpus, **settings: int) -> Corpus:
    return corpus._replace(
        definition=corpus.definition | {"settings": corpus.definition.get("settings", {}) | settings}
    )
