"""Google's cluster traces: reading shards, and figure 8."""
