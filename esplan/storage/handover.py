"""Giving a shard's files to a new writer, while the old one may still be running on another machine.

Each writer has a folder of its own, and only the latest counts. A writer that was replaced can thus do
no harm, whatever it goes on writing, and the shared file system needs no locks.
"""

import os
import shutil
from pathlib import Path

from esplan.storage import disk
from esplan.storage.folder import COMMIT_FILE, WRITER_PREFIX, ShardFolder, latest_term

_ATTEMPTS = 10


def hand_over(shard: Path) -> Path:
    """The new writer's folder. It holds all that the last one had made durable before this call."""
    old, new = ShardFolder(shard), shard / f"{WRITER_PREFIX}{latest_term(shard) + 1}"
    draft = shard / "handover"
    with disk.writing(f"[{new}]"):
        if not any(_copied(old, draft) for _ in range(_ATTEMPTS)):
            raise disk.Damaged(old.path / COMMIT_FILE, "its last writer keeps changing it")
        draft.rename(new)
        disk.sync(shard)
        _remove_earlier(shard, new)
    return new


def _copied(old: ShardFolder, draft: Path) -> bool:
    """Segments never change, so they are shared. Logs are copied, since the old writer may append to its."""
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    commit, missing = disk.read_json(old.path / COMMIT_FILE), None
    try:
        for path in map(old.segment_path, commit["segments"]):
            os.link(path, draft / path.name)
        for path in list(old.path.glob("*.log")):
            disk.sync(Path(shutil.copyfile(path, draft / path.name)))
    except FileNotFoundError as error:
        missing = Path(error.filename)
    if commit != disk.read_json(old.path / COMMIT_FILE):
        return False  # A commit removes the files that it no longer needs.
    if missing:
        raise disk.Damaged(missing, "it is missing")
    disk.write_json(draft / COMMIT_FILE, commit)
    return True


def _remove_earlier(shard: Path, latest: Path) -> None:
    for path in shard.iterdir():
        if path.is_file():
            path.unlink()
        elif path.name.startswith(WRITER_PREFIX) and path != latest:
            shutil.rmtree(path, ignore_errors=True)
