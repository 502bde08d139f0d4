"""A snapshot in a folder of its own, from which any machine can search it for as long as that stays."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from weakref import WeakValueDictionary

from esplan.storage import disk
from esplan.storage.folder import describe_leaves, open_segment, restore_leaf, segment_path
from esplan.storage.segment import Segment
from esplan.storage.snapshot import Snapshot

_LIST = "segments.json"


def publish(snapshot: Snapshot, folder: Path, earlier: Path | None) -> None:
    """`earlier` is the same writer's last publication. Nothing here needs to survive a power cut."""
    try:
        with disk.writing(f"[{folder}]"):
            folder.mkdir(parents=True)
            for leaf in snapshot.leaves:
                _place(leaf.segment, folder, earlier)
            disk.write_json(folder / _LIST, describe_leaves(snapshot))
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise


def _place(segment: Segment, folder: Path, earlier: Path | None) -> None:
    """A segment that is in a file already is not written again."""
    path = segment_path(folder, segment.name)
    for existing in filter(None, (earlier and earlier / path.name, segment.file.path)):
        with suppress(FileNotFoundError):
            return os.link(existing, path)
    path.write_bytes(segment.buffer.data)
    return None


class PublicationReader:
    """The snapshots that it reads share their segments, and with them all that searches have cached."""

    def __init__(self) -> None:
        self._segments: WeakValueDictionary[tuple[str, int], Segment] = WeakValueDictionary()

    def read(self, folder: Path) -> Snapshot:
        leaves = []
        for name, stored in disk.read_json(folder / _LIST).items():
            key = name, stored["checksum"]
            segment = self._segments[key] = self._segments.get(key) or open_segment(folder, name, stored)
            leaves.append(restore_leaf(segment, stored))
        return Snapshot.of(leaves)
