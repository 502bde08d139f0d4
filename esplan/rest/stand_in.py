"""What may be asked of an engine whose searches a backend answers."""

from collections.abc import Callable
from typing import Any

from esplan.rest.routes import aliases, cluster, compiled, indices, search
from esplan.runtime.errors import EsplanError

# Any other route would write, or would tell of the empty index that stands for the backend's data.
_SERVED = {
    *(search.search, search.count, search.multi_search, search.search_template, search.multi_search_template),
    *(
        search.validate_query,
        search.field_capabilities,
        compiled.compiled_form,
        compiled.compiled_form_schema,
    ),
    *(indices.get_index, indices.index_exists, indices.resolve_index, indices.get_settings),
    *(indices.get_mapping, indices.get_field_mapping, aliases.get_aliases),
    *(cluster.info, cluster.cluster_health, cluster.nodes_info),
}


def require_served(handler: Callable[..., Any], method: str, target: str) -> None:
    if handler not in _SERVED:
        reason = f"[{method} {target.partition('?')[0]}] is refused: a backend is only searched"
        raise EsplanError(reason, "cluster_block_exception", 403)
