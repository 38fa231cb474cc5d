"""From parsed rows to the counts of a figure, one group of machines at a time."""
