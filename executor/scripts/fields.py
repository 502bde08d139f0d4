"""`script_fields`, a part of fetching hits."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from esplan.executor.scripts.rows import values
from esplan.planner.scripts.compiled import CompiledScript
from esplan.runtime.errors import EsplanError
from esplan.storage.segment import Rows
from esplan.storage.snapshot import Leaf

if TYPE_CHECKING:
    from esplan.executor.searcher import Searcher


def script_field(
    script: CompiledScript, searcher: Searcher, leaf: Leaf, rows: Rows, ignore_failure: bool = False
) -> list[list[Any] | None]:
    """Each row's values, or None where the script failed and that is to be ignored."""
    try:
        results = values(script, searcher, leaf, np.asarray(rows, np.int32))
    except EsplanError:
        if not ignore_failure:
            raise
        if len(rows) == 1:
            return [None]
        return [script_field(script, searcher, leaf, [r], True)[0] for r in rows]
    return [result if isinstance(result, list) else [result] for result in results]
