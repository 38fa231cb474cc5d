"""The measurement model, and the suites that fill it."""
