from perf_assets.benchmarks.ray.controller import ControllerPlan
from perf_assets.cli.ray_suites import ray_command

command = ray_command(ControllerPlan, "The health of Serve's controller as a deployment scales up.")
