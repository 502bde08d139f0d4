"""The `index.blocks.*` settings that stop documents from being read or written."""

from esplan.engine.index import Index
from esplan.runtime.errors import EsplanError

_BLOCKS = {
    "read": "FORBIDDEN/7/index read (api)",
    "write": "FORBIDDEN/8/index write (api)",
    "metadata": "FORBIDDEN/9/index metadata (api)",
    "read_only": "FORBIDDEN/5/index read-only (api)",
    "read_only_allow_delete": "TOO_MANY_REQUESTS/12/disk usage exceeded flood-stage watermark, "
    "index has read-only-allow-delete block",
}


def require_unblocked(index: Index, *blocks: str) -> None:
    if held := [_BLOCKS[block] for block in blocks if index.settings[f"blocks.{block}"]]:
        status = 403 if held[0].startswith("FORBIDDEN") else 429
        reason = f"index [{index.name}] blocked by: [{', '.join(held)}];"
        raise EsplanError(reason, "cluster_block_exception", status)
