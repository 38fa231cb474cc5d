"""Runs a job on a Ray cluster.

Callers use `job` and `session`, which import no Ray. A session starts one of two child processes, which
outlive a killed owner just long enough to clean up: `supervisor` for an embedded cluster, `submit` for an existing one.
Either way `driver` runs the suite inside the cluster, and its `events` come back as lines of text.
"""
