from perf_assets.benchmarks.ray.serve import ServePlan
from perf_assets.cli.ray_suites import ray_command

command = ray_command(ServePlan, "Ray Serve's latency, throughput and streaming.")
