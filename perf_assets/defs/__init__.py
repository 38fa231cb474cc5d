"""Assets, checks, sensors, schedules and resources: one subpackage per subject, each exposing `definitions`."""
