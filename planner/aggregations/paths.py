"""Paths such as `months>sales.avg`, by which orders and pipelines name a number in a bucket."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from esplan.grammar.faults import did_you_mean, invalid_request
from esplan.planner.aggregations.compiler import Contents, Site
from esplan.planner.aggregations.tree import Aggregation, Metric, MultiBucket, Node, SingleBucket
from esplan.runtime.errors import EsplanError, JsonPath
from esplan.schema.numbers import java_double

Find = Callable[[str], Node | None]

_BRACKETED = re.compile(r"([^\[\]]+)\[([^\[\]]+)\]")
_NOT_A_NUMBER = (
    "buckets_path must reference either a number value or a single value numeric metric aggregation"
)


class Step(NamedTuple):
    """Into a sub-aggregation, and if it has many buckets, into the one with the key `bucket`."""

    name: str
    bucket: str | None = None


@dataclass(frozen=True, slots=True)
class Path:
    """`steps` lead from a bucket to a result, which holds the number `output` at `place`."""

    steps: tuple[Step, ...]
    output: str  # or "_count", "_key" or "_bucket_count"
    place: JsonPath = ()


@dataclass(frozen=True, slots=True)
class Order:
    path: Path
    descending: bool = False


BY_KEY = Order(Path((), "_key", ("key",)))
BY_COUNT = Order(Path((), "_count", ("doc_count",)), descending=True)


def compile_order(
    written: Sequence[dict[str, Any]], contents: Contents, default: Order, site: Site
) -> tuple[Order, ...]:
    """What buckets are sorted by. The last is always the key, which breaks ties."""
    orders = [default]
    if written:
        subs = (*contents["subs"], *contents["pipelines"])
        with site.ctx.inside("order"):
            orders = [
                Order(_order_path(text, subs), each[text] == "desc") for each in written for text in each
            ]
    return tuple(orders) if orders[-1].path.output == "_key" else (*orders, BY_KEY)


def _order_path(text: str, subs: Sequence[Node]) -> Path:
    try:
        return resolve(text, finder(subs), only_aggregations=True)
    except EsplanError as error:
        known = (
            f"{node.name}{suffix}" for node in subs for suffix in ("", *(f".{key}" for key in node.outputs))
        )
        reason = f"Invalid aggregation order path [{text}]. {error.reason}"
        raise EsplanError(reason, code="bad-path", help=did_you_mean(text, known)) from None


def finder(nodes: Sequence[Node]) -> Find:
    return {node.name: node for node in nodes}.get


def inside(node: Node) -> Find:
    return finder((*node.subs, *node.pipelines) if isinstance(node, Aggregation) else ())


def split_element(element: str, find: Find) -> tuple[str, str | None]:
    """The name and the key in `name`, `name[key]` or `name.key`. Both may hold dots."""
    if bracketed := _BRACKETED.fullmatch(element):
        return bracketed[1], bracketed[2]
    if find(element) is None:
        for dot in reversed([at for at, character in enumerate(element) if character == "."]):
            if find(element[:dot]):
                return element[:dot], element[dot + 1 :]
    return element, None


def resolve(text: str, find: Find, whole: str | None = None, *, only_aggregations: bool = False) -> Path:
    """The path that starts at the aggregations that `find` knows. `whole` is what the request wrote."""
    element, _, rest = text.partition(">")
    if text in ("_count", "_key"):
        return BY_KEY.path if text == "_key" else BY_COUNT.path
    name, key = split_element(element, find)
    node = find(name)
    if node is None:
        found = "found" if whole is None else f"[{name}] found"
        raise invalid_path(f"No aggregation {found} for path [{whole or text}]")
    if only_aggregations and isinstance(node, MultiBucket):
        raise EsplanError(
            f"Buckets can only be sorted on single-bucket aggregations and metrics, not [{name}]"
        )
    if isinstance(node, MultiBucket):
        step, rest = _into_buckets(node, key, rest)
        if rest == "_bucket_count":
            return Path((step,), rest)
    elif isinstance(node, SingleBucket):
        step, rest = Step(name), rest or ("_count" if key in (None, "doc_count") else key or "")
    else:
        if only_aggregations and not (isinstance(node, Metric) and node.sortable):
            raise EsplanError(f"Buckets cannot be sorted by the [{node.kind}] aggregation [{name}]")
        return _metric_path(node, rest or key)
    inner = resolve(rest, inside(node), whole or text, only_aggregations=only_aggregations)
    return Path((step, *inner.steps), inner.output, inner.place)


def _into_buckets(node: MultiBucket, key: str | None, rest: str) -> tuple[Step, str]:
    if key is not None and key[0] == key[-1] == "'":
        return Step(node.name, key[1:-1]), rest or "_count"
    if (rest or key) == "_bucket_count":
        return Step(node.name), "_bucket_count"
    found = "Object[]" if rest or key else node.class_name
    help = f"pick one bucket, as in `{node.name}['key']`, or sum them up with a `*_bucket` aggregation"
    raise EsplanError(
        f"{_NOT_A_NUMBER}, got: [{found}] at aggregation [{node.name}]", code="bad-path", help=help
    )


def _metric_path(node: Node, key: str | None) -> Path:
    output = node.output_for(key)
    if output is None and key is not None and re.fullmatch(r"-?\d+(\.\d+)?", key):
        output = node.output_for(java_double(float(key)))
    if output is not None:
        return Path((Step(node.name),), output, node.place_of(output))
    help = f"`{node.name}` has {', '.join(node.outputs) or 'no numbers'}"
    if key is None:
        reason = f"{_NOT_A_NUMBER}, but [{node.name}] contains multiple values. Please specify which to use."
        raise EsplanError(reason, code="bad-path", help=help)
    raise EsplanError(f"path not supported for [{node.name}]: [{key}]", code="bad-path", help=help)


def invalid_path(reason: str) -> EsplanError:
    return invalid_request(reason, code="bad-path")
