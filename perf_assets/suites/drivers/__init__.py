"""The parts of the Ray suites that run inside the cluster. Each has `run(job)`."""
