"""Where a search spent its time, from a response's `profile`. A real cluster's has fewer columns."""

from collections.abc import Iterator, Sequence

from esplan.runtime.json import Json
from esplan.runtime.pages import Bar, Cell, Piece, Section, Table, branches


def profile_sections(profile: Json) -> Iterator[Section]:
    if phases := profile.get("phases"):
        yield _phases(phases, profile["shards"])
    for shard in profile["shards"]:
        yield from _shard_sections(shard)


def duration(nanos: float) -> str:
    for unit, size in (("s", 1e9), ("ms", 1e6)):
        if nanos >= size:
            return f"{nanos / size:.2f} {unit}"
    return f"{nanos / 1e3:.1f} µs"


def _phases(phases: list[Json], shards: list[Json]) -> Section:
    total = max(phase["start_in_nanos"] + phase["time_in_nanos"] for phase in phases) or 1
    rewrites = {_name(shard): [search["rewrite_time"] for search in shard["searches"]] for shard in shards}
    rows: list[Sequence[Cell]] = []
    for phase in phases:
        name, start, spent = phase["name"].replace("_", "-"), phase["start_in_nanos"], phase["time_in_nanos"]
        size = f"{phase['bytes']:,} B" if "bytes" in phase else ""
        bar = Bar([Piece(name, spent / total)], start / total)
        rows.append((name, phase.get("shard", ""), duration(start), duration(spent), size, bar))
        if name == "query" and (pending := rewrites.get(phase["shard"])) and len(pending) == 1:
            rows.append(("└ rewrite", phase["shard"], "", duration(pending[0]), "", ""))
    ran = {phase["name"] for phase in phases}
    idle = [name.replace("_", "-") for name in ("can_match", "dfs", "fetch") if name not in ran]
    table = Table(("phase", "shard", "start", "time", "hands on", "timeline"), rows)
    return Section(
        f"Phases: {duration(total)}", [table, *([f"Not needed: {', '.join(idle)}."] if idle else [])]
    )


def _shard_sections(shard: Json) -> Iterator[Section]:
    for section in shard.get("dfs", {}).get("knn", []):
        compared = section.get("vector_operations_count")
        lines = [f"Searching took {duration(section['rewrite_time'])}."]
        lines += [] if compared is None else [f"Vectors compared: {compared:,}."]
        lines += filter(None, [query.get("debug", {}).get("reason") for query in section["query"]])
        yield Section(f"Nearest neighbours on {_name(shard)}", lines)
    for number, search in enumerate(shard.get("searches", []), 1):
        which = f" {number}" if len(shard["searches"]) > 1 else ""
        yield Section(
            f"Query{which} on {_name(shard)}", [_operators(search["query"]), "", _collectors(search)]
        )
    if aggregations := shard.get("aggregations"):
        yield Section(f"Aggregations on {_name(shard)}", [_aggregators(aggregations)])
    fetch = shard.get("fetch") or []
    steps = fetch if isinstance(fetch, list) else [fetch]  # OpenSearch has a list.
    if any(step.get("children") for step in steps):
        rows = [(stem + node["type"], duration(node["time_in_nanos"])) for stem, node in _tree(steps)]
        yield Section(f"Fetch on {_name(shard)}", [Table(("step", "time"), rows)])


def _operators(roots: list[Json]) -> Table:
    total, rows = sum(root["time_in_nanos"] for root in roots) or 1, []
    for stem, node in _tree(roots):
        debug = node.get("debug", {})
        name = debug.get("operator", node["type"])
        skipped = f"{debug['windows_skipped']:,} of {debug['windows']:,}" if "windows" in debug else ""
        counts = _counts(debug, "estimated_docs", "matched_docs")
        cached = "hit" if debug.get("cache_hits") else "filled" if debug.get("cache_misses") else ""
        bar = Bar([Piece(name, node["time_in_nanos"] / total)])
        rows.append(
            (stem + name, node["description"], *counts, skipped, cached, duration(node["time_in_nanos"]), bar)
        )
    return Table(("operator", "query", "estimated", "actual", "windows skipped", "cache", "time", ""), rows)


def _collectors(search: Json) -> Table:
    rows = [
        (stem + node["name"], duration(node["time_in_nanos"]), node.get("debug", {}).get("strategy", ""))
        for stem, node in _tree(search.get("collector", []))
    ]
    return Table(("collector", "time", "strategy"), rows)


def _aggregators(roots: list[Json]) -> Table:
    rows = [
        (
            stem + node["description"],
            node["type"],
            *_counts(node.get("breakdown", {}), "collect_count"),
            *_counts(node.get("debug", {}), "total_buckets"),
            duration(node["time_in_nanos"]),
            node.get("debug", {}).get("strategy", ""),
        )
        for stem, node in _tree(roots)
    ]
    return Table(("name", "type", "documents", "buckets", "time", "counted by"), rows)


def _tree(roots: list[Json]) -> Iterator[tuple[str, Json]]:
    return branches(roots, lambda node: node.get("children", []))


def _counts(figures: Json, *names: str) -> list[str]:
    return [f"{figures[name]:,}" if name in figures else "" for name in names]


def _name(shard: Json) -> str:
    """Its id without the node's."""
    return "[" + str(shard["id"]).partition("][")[2]
