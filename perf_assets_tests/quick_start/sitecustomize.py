"""Loaded by each Python that a test starts. Searching for garbage is a third of importing Ray or Dagster."""

import atexit
import gc

gc.set_threshold(1_000_000)
atexit.register(gc.freeze)
