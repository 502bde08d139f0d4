"""The syrupy extension behind the `golden` fixture."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from syrupy.data import SnapshotCollection, SnapshotCollections
from syrupy.extensions.json import JSONSnapshotExtension
from syrupy.location import PyTestLocation
from syrupy.types import SerializedData

from esplan.testing.golden import notation
from esplan.testing.golden.differences import differences
from esplan.testing.golden.steadying import steady

_FOLDER = "golden"


class GoldenExtension(JSONSnapshotExtension):
    file_extension = "golden"
    tolerance = 0.0

    @classmethod
    def dirname(cls, *, test_location: PyTestLocation) -> str:
        config, folder = test_location.item.config, Path(test_location.filepath).parent
        if not (chosen := config.getini("esplan_golden_dir")) or not folder.is_relative_to(config.rootpath):
            return str(folder / _FOLDER / test_location.basename)
        mirrored = [
            part for part in folder.relative_to(config.rootpath).parts if part not in ("tests", _FOLDER)
        ]
        return str(config.rootpath.joinpath(chosen, *mirrored, test_location.basename))

    @classmethod
    def discovery_dirname(cls, *, test_location: PyTestLocation) -> str:
        return cls.dirname(test_location=test_location)

    def discover_snapshots(self, *, test_location: PyTestLocation, **_: Any) -> SnapshotCollections:
        """The files that are deleted if no test uses them: only ours, of a module that was collected whole.

        Outside `__snapshots__`, syrupy would take those of ignored modules and unnamed tests too.
        """
        found = SnapshotCollections()
        if not any("::" in argument for argument in test_location.item.config.args):
            for file in Path(self.dirname(test_location=test_location)).glob(f"*.{self.file_extension}"):
                found.add(self.read_snapshot_collection(snapshot_location=str(file)))
        return found

    @classmethod
    def write_snapshot_collection(cls, *, snapshot_collection: SnapshotCollection, **_: Any) -> None:
        """The same bytes on every system."""
        (snapshot,) = snapshot_collection
        Path(snapshot_collection.location).write_bytes(str(snapshot.data).encode(errors="backslashreplace"))

    def serialize(self, data: Any, **filters: Any) -> str:
        kept = self._filter(steady(data), path=(), **filters)
        return notation.write(notation.Text.of(kept) if isinstance(kept, str) else kept)

    def matches(self, *, serialized_data: SerializedData, snapshot_data: SerializedData) -> bool:
        return serialized_data == snapshot_data or not self._differences(snapshot_data, serialized_data)

    def diff_lines(self, serialized_data: SerializedData, snapshot_data: SerializedData) -> Iterator[str]:
        if snapshot_data:
            yield from self._differences(snapshot_data, serialized_data)
        yield f"To {'accept this' if snapshot_data else 'write it'}, run pytest --snapshot-update"

    def _differences(self, old: SerializedData, new: SerializedData) -> list[str]:
        return differences(notation.read(str(old)), notation.read(str(new)), self.tolerance)


@cache
def with_tolerance(tolerance: float) -> type[GoldenExtension]:
    """syrupy makes the instances, so a setting has to be the class's."""
    return type(GoldenExtension.__name__, (GoldenExtension,), {"tolerance": tolerance})
