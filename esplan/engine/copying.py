"""A copy of an engine in memory. Segments never change, so the two share them and no document is read."""

from copy import deepcopy
from dataclasses import replace

from esplan.engine.node import Engine


def copy_contents(source: Engine, target: Engine) -> None:
    """Give an empty `target` the indices, aliases, templates, scripts and settings of `source`, refreshed."""
    catalog = source.catalog
    entries = {
        name: replace(entry, index=entry.index.copy(target.options))
        for name, entry in catalog.entries.items()
    }
    if source.options.deterministic and not source.options.data:
        target.identifiers = deepcopy(source.identifiers)  # Or it would give out the same uuids again.
    target.change(lambda own: replace(catalog, node_id=own.node_id, entries=entries))
