"""Runs the work on shards and groups of machines as Spark tasks. Rows travel through files, never through the JVM."""
