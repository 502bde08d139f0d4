"""How long each aggregator took, in the shape of Elasticsearch's profile."""

from __future__ import annotations

from dataclasses import dataclass, field

from esplan.runtime.json import Json

_PHASES = ("initialize", "build_leaf_collector", "collect", "post_collection", "build_aggregation", "reduce")


@dataclass(slots=True)
class Timing:
    """Times include those of `children`. An aggregator does all its work in what counts as `collect`."""

    type: str = ""
    description: str = ""
    nanos: int = 0
    documents: int = 0
    debug: Json = field(default_factory=dict)
    children: dict[str, Timing] = field(default_factory=dict)

    def to_json(self) -> Json:
        breakdown = {key: 0 for phase in _PHASES for key in (phase, f"{phase}_count")}
        entry = {
            "type": self.type,
            "description": self.description,
            "time_in_nanos": self.nanos,
            "breakdown": breakdown | {"collect": self.nanos, "collect_count": self.documents},
        }
        optional = {"debug": self.debug, "children": [child.to_json() for child in self.children.values()]}
        return entry | {key: value for key, value in optional.items() if value}
