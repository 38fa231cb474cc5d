"""Starts a real Ray cluster on loopback, and runs a suite on it. `supervisor` ends the cluster."""

import os
import socket
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import ray
from ray.cluster_utils import Cluster

from perf_assets.engines.ray import driver, events, ports
from perf_assets.engines.ray.job import Job
from perf_assets.engines.ray.ports import LOOPBACK

OBJECT_STORE_BYTES = 512 * 2**20
VITAL_PROCESSES = ("raylet", "gcs_server")


def start_cluster(worker_nodes: Sequence[Mapping[str, float]] = (), **head: Any) -> Cluster:
    """A head node with this machine's CPUs, and worker nodes that have only custom resources."""
    local = {"node_ip_address": LOOPBACK, "dashboard_agent_listen_port": 0}
    defaults = {"num_cpus": os.cpu_count(), "include_dashboard": False, "object_store_memory": OBJECT_STORE_BYTES}
    cluster = Cluster(initialize_head=True, head_node_args=local | defaults | head)
    for resources in worker_nodes:
        cluster.add_node(wait=False, num_cpus=0, resources=dict(resources), **local)
    cluster.wait_for_nodes(timeout=120)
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

    from perf_assets.engines.ray.proxy import GRPC_SERVICE

    with socket.create_server((LOOPBACK, 0)) as first, socket.create_server((LOOPBACK, 0)) as second:
        http_port, grpc_port = first.getsockname()[1], second.getsockname()[1]
    options = {
        "http_options": {"host": LOOPBACK, "port": http_port},
        "grpc_options": {"port": grpc_port, "grpc_servicer_functions": [GRPC_SERVICE]},
    }
    serve.start(**options)  # type: ignore[arg-type]
    return options


def main() -> None:
    driver.allow_many_sockets()
    job = Job.read()
    load_average = os.getloadavg()[0]
    cluster = start_cluster(job.worker_nodes)
    threading.Thread(target=end_with, args=(cluster,), daemon=True).start()
    # The private home was for Ray's own processes. The user's code finds its caches and settings in the real one.
    home = {"HOME": os.environ["PERF_ASSETS_USER_HOME"]} if job.user_code else {}
    os.environ.update(home)
    ray.init(cluster.address, log_to_driver=False, runtime_env={"env_vars": home} if home else None)
    if job.uses_serve:
        ports.refuse_unhooked_workers()
        job = replace(job, serve=start_serve())
    ports.refuse_open_ports()
    driver.run(job, "embedded", load_average)


if __name__ == "__main__":
    with events.reporting_failure():
        main()
    # Ray's orderly shutdown takes seconds, and nothing of this cluster is kept.
    os._exit(0)
