"""The Ray cluster: joining it, and its nodes that can hold shards."""

import logging
import socket
from importlib.util import find_spec
from typing import NamedTuple
from urllib.parse import urlsplit

from esplan.engine.options import EngineOptions
from esplan.runtime.errors import EsplanError

_CONNECT_SECONDS = 5


class Node(NamedTuple):
    id: str
    address: str


def connect(options: EngineOptions) -> None:
    """A program that has called `ray.init` itself keeps that connection."""
    if options.data is None:
        raise EsplanError("shards on Ray cannot stay in memory", help="give a folder that all nodes share")
    if not find_spec("ray"):
        raise EsplanError("shards on Ray need Ray", help="pip install 'esplan[ray]'")
    import ray

    if not ray.is_initialized():
        try:
            if options.ray != "auto":  # Ray itself would keep trying for minutes.
                socket.create_connection(_host_and_port(options.ray or ""), _CONNECT_SECONDS).close()
            ray.init(options.ray, logging_level=logging.WARNING)
        except (OSError, RuntimeError, ray.exceptions.RayError) as error:
            reason = f"failed to join the Ray cluster at [{options.ray}]: {error}"
            help = "run `ray start` on this machine first"
            raise EsplanError(reason, "connect_transport_exception", 503, help=help) from None


def live_nodes() -> list[Node]:
    """A node with no CPUs, as a head often is, holds no shards."""
    import ray

    nodes = [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
    return [Node(node["NodeID"], node["NodeManagerAddress"]) for node in nodes]


def _host_and_port(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port and not parts.path:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise EsplanError(f"the address of a Ray cluster is HOST:PORT or auto, but is [{address}]")
