"""Starts a real Ray cluster on loopback, and runs a suite on it. `keeper` ends the cluster."""

import json
import os
import socket
import sys
import threading
import time
from typing import Any

import ray
from ray.cluster_utils import Cluster

from perf_assets.benchmarks.ray.placement import RESOURCE
from perf_assets.engines.ray import driver, events

LOOPBACK = "127.0.0.1"
OBJECT_STORE_BYTES = 512 * 2**20
VITAL_PROCESSES = ("raylet", "gcs_server")


def start_cluster(nodes: int = 0, groups: int = 0, **head: Any) -> Cluster:
    """A head node with this machine's CPUs, and `nodes` more that each hold one bundle of `groups` groups."""
    local = {"node_ip_address": LOOPBACK, "dashboard_agent_listen_port": 0}
    defaults = {"num_cpus": os.cpu_count(), "include_dashboard": False, "object_store_memory": OBJECT_STORE_BYTES}
    cluster = Cluster(initialize_head=True, head_node_args=local | defaults | head)
    for _ in range(nodes):
        cluster.add_node(wait=False, num_cpus=0, resources={RESOURCE: groups}, **local)
    cluster.wait_for_nodes(timeout=120)
    ray.init(cluster.address, log_to_driver=False)
    return cluster


def end_with(cluster: Cluster) -> None:
    """Ray lets a call to a dead node wait for ever, and a long case's deadline may be hours away."""
    nodes = cluster.list_all_nodes()  # type: ignore[no-untyped-call]
    while True:
        time.sleep(1)
        for name, process in (dead for node in nodes for dead in node.dead_processes()):
            if name in VITAL_PROCESSES:
                reason = f"Ray's {name} ended with status {process.returncode}. Did the machine run out of memory?"
                events.emit("failed", reason=reason, bad_input=False)
                os._exit(1)


def start_serve() -> dict[str, Any]:
    from ray import serve

    with socket.create_server((LOOPBACK, 0)) as first, socket.create_server((LOOPBACK, 0)) as second:
        http_port, grpc_port = first.getsockname()[1], second.getsockname()[1]
    options = {
        "http_options": {"host": LOOPBACK, "port": http_port},
        "grpc_options": {"port": grpc_port, "grpc_servicer_functions": [driver.GRPC_SERVICE]},
    }
    serve.start(**options)  # type: ignore[arg-type]
    return options


def main() -> None:
    driver.allow_many_sockets()
    job = json.loads(sys.argv[1])
    load_average = os.getloadavg()[0]
    needs_nodes = job["suite"] == "placement-groups"
    cluster = start_cluster(job["plan"]["nodes"], job["plan"]["groups"]) if needs_nodes else start_cluster()
    threading.Thread(target=end_with, args=(cluster,), daemon=True).start()
    if not needs_nodes:
        job["serve"] = start_serve()
    driver.run(job, "embedded", load_average)


if __name__ == "__main__":
    with events.reporting_failure():
        main()
    # Ray's orderly shutdown takes seconds, and nothing of this cluster is kept.
    os._exit(0)
