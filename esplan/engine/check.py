"""Verifying a data folder, without changing it."""

from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from esplan.engine.data_folder import DataFolder
from esplan.engine.index import read_definition
from esplan.runtime.errors import EsplanError
from esplan.storage.check import check_segment
from esplan.storage.disk import read_json
from esplan.storage.folder import ShardFolder
from esplan.storage.log import LogReader


class Report(NamedTuple):
    name: str
    faults: list[EsplanError]  # Each names its file.


def check_data(path: Path) -> Iterator[Report]:
    """A report for each index. The folder must not be in use."""
    if not (path / "indices").is_dir():
        raise EsplanError(f"[{path}] is not a data folder", help="give the folder that was passed as --data")
    folder = DataFolder(path)
    try:
        for name, entry in read_json(folder.catalog_file)["indices"].items():
            yield Report(name, list(_index_faults(folder.of_index(entry["uuid"]))))
    finally:
        folder.release()


def _index_faults(path: Path) -> Iterator[EsplanError]:
    try:
        shard_count = read_definition(path)[1].settings.number_of_shards
    except EsplanError as error:
        yield error
        return
    for number in range(shard_count):
        yield from _shard_faults(ShardFolder(path / str(number)))


def _shard_faults(folder: ShardFolder) -> Iterator[EsplanError]:
    try:
        commit = folder.read_commit()
    except EsplanError as error:
        yield error
        return
    for leaf in commit.snapshot.leaves:
        yield from _fault(partial(check_segment, leaf.segment))
    records = LogReader(folder.path, commit.log_generation).after(commit.next_seq_no)
    yield from _fault(partial(deque, records, maxlen=0))


def _fault(check: Callable[[], object]) -> Iterator[EsplanError]:
    try:
        check()
    except EsplanError as error:
        yield error
