"""Somebody's cluster: two nodes, a dashboard, a placement group, and an app named `default` that counts its calls."""

import os
import sys
import time

import ray
from ray import serve

from perf_assets.engines.ray.embedded import LOOPBACK, start_cluster

dashboard_port, http_port = map(int, sys.argv[1:])
cluster = start_cluster(num_cpus=2, include_dashboard=True, dashboard_host=LOOPBACK, dashboard_port=dashboard_port)
ray.init(cluster.address, log_to_driver=False)
cluster.add_node(num_cpus=1, node_ip_address=LOOPBACK, dashboard_agent_listen_port=0)
ray.get(ray.util.placement_group([{"CPU": 0.1}], name="theirs").ready())


@serve.deployment(ray_actor_options={"num_cpus": 0.1})
class Counter:
    calls = 0

    def __call__(self, request):
        self.calls += 1
        groups = [group["name"] for group in ray.util.placement_group_table().values() if group["state"] != "REMOVED"]
        return {"pid": os.getpid(), "calls": self.calls, "groups": groups}


serve.start(proxy_location="HeadOnly", http_options={"host": LOOPBACK, "port": http_port})
serve.run(Counter.bind())
print("ready", flush=True)
owner = os.getppid()
while os.getppid() == owner:
    time.sleep(1)
