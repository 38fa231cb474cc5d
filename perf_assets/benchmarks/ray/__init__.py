"""What the Ray suites measure. Running them on a cluster is the work of `engines.ray`."""
