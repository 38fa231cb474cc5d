"""Attempts, tasks and allocations: the rows that follow from each instance's events in order."""
