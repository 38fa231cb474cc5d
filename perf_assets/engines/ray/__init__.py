"""Runs the Ray suites.

`session` is the only module for callers, and imports no Ray. It starts one of two child processes, which outlive a
killed owner just long enough to clean up: `keeper` for an embedded cluster, `submit` for an existing one. Either
way `driver` runs the suite inside the cluster, and its `events` come back as lines of text.
"""
