"""Checks that an embedded cluster without a network namespace listens on loopback only."""

import os
import sys
from contextlib import suppress
from ipaddress import ip_address

from perf_assets.benchmarks.ray.cluster import RayCluster
from perf_assets.errors import BadInputError

LOOPBACK = "127.0.0.1"
HOOK = "perf_assets.engines.ray.loopback"
LOOPBACK_ONLY = "PERF_ASSETS_LOOPBACK_ONLY"
"""The variable that the supervisor sets where open ports are to be refused."""


def refuse_unhooked_workers() -> None:
    """Before Serve starts. Ray passes over a module that it cannot preload."""
    import ray

    if LOOPBACK_ONLY in os.environ and not ray.get(ray.remote(num_cpus=0)(_is_hooked).remote()):
        raise _refusal("With this Ray, Serve's gRPC ports cannot be kept on loopback")


def _is_hooked() -> bool:
    return HOOK in sys.modules


def refuse_open_ports() -> None:
    """After anything has started."""
    if LOOPBACK_ONLY in os.environ and (found := open_ports(os.getpid())):
        raise _refusal(f"Not all ports are on loopback: {', '.join(found)}")


def open_ports(pid: int) -> list[str]:
    """Each port on which the process or a descendant listens beyond loopback, with the process's name."""
    import psutil  # Ray brings its own copy.

    leader = psutil.Process(pid)
    found: list[str] = []
    for process in (leader, *leader.children(recursive=True)):
        with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
            listening = [each.laddr for each in process.net_connections("tcp") if each.status == psutil.CONN_LISTEN]
            beyond = [port for ip, port in listening if not ip_address(ip.removeprefix("::ffff:")).is_loopback]
            found += (f"{port} ({process.name()})" for port in beyond)
    return found


def _refusal(cause: str) -> BadInputError:
    return BadInputError(f"{cause}. If nobody else can reach this machine, set {RayCluster.named('allow_open_ports')}.")
