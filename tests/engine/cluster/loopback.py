"""A Ray cluster of a head and some worker nodes, all on this machine, that talks to no other."""

import os
import secrets
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest import mock

import esplan

ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Or Ray takes the machine's outward address for 127.0.0.1.
    "RAY_memory_monitor_refresh_ms": "0",
    "PYTHONPATH": str(Path(esplan.__file__).parents[1]),
}
NODE = {"node_ip_address": "127.0.0.1", "object_store_memory": 80 << 20}
QUICK_TO_NOTICE = {
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 500,
    "health_check_failure_threshold": 4,
}


@contextmanager
def loopback_cluster(workers=2):
    """Yields Ray's `Cluster`, which this process has joined."""
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True))
        own = {"RAY_TMPDIR": folder, "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
        stack.enter_context(mock.patch.dict(os.environ, ENVIRONMENT | own))
        import ray
        from ray.cluster_utils import Cluster

        # Even with no dashboard and no usage statistics, this server asks the clouds' metadata addresses.
        stack.enter_context(mock.patch("ray._private.services.start_api_server", return_value=("", None)))
        stack.enter_context(mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False))
        cluster = Cluster()
        stack.callback(cluster.shutdown)
        head = {"include_dashboard": False, "no_monitor": True, "include_log_monitor": False}
        cluster.add_node(num_cpus=0, _system_config=QUICK_TO_NOTICE, **head, **NODE)
        for _ in range(workers):
            cluster.add_node(**NODE)
        ray.init(cluster.address, _node_ip_address="127.0.0.1", logging_level="ERROR", log_to_driver=False)
        stack.callback(ray.shutdown)
        yield cluster
