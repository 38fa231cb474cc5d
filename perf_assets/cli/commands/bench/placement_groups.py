from perf_assets.benchmarks.ray.placement import PlacementPlan
from perf_assets.cli.ray_suites import ray_command

command = ray_command(PlacementPlan, "How fast Ray creates, places and removes placement groups.")
