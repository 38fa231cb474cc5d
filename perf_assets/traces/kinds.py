"""The tables of a trace that are kept, in the terms of 2019."""

from collections.abc import Mapping
from dataclasses import dataclass

PARSER_VERSION = "2"
"""Raise it when a shard would give other rows than before: shards are then parsed again, and figures counted again."""


@dataclass(frozen=True)
class Kind:
    name: str
    integers: Mapping[str, str]
    """Each field with its Arrow type."""
    resources: str | None
    """The field that holds `cpus` and `memory`."""
    never_empty: tuple[str, ...]
    """Any field may be null, but a file in which one of these is always null is some other table."""

    @property
    def fields(self) -> dict[str, str]:
        """The name in the parsed file, and the dotted name in Google's."""
        amounts = {"cpu": f"{self.resources}.cpus", "memory": f"{self.resources}.memory"} if self.resources else {}
        return {name: name for name in self.integers} | amounts


_INSTANCE = {
    "collection_id": "int64",
    "instance_index": "int32",
    "machine_id": "int64",
    "alloc_collection_id": "int64",
    "alloc_instance_index": "int32",
    "collection_type": "int8",
}
EVENTS = Kind(
    "instance_events",
    {"time": "int64", "type": "int8", **_INSTANCE, "priority": "int32", "scheduling_class": "int8"},
    "resource_request",
    ("time", "type", "collection_id", "instance_index"),
)
USAGE = Kind(
    "instance_usage",
    {"start_time": "int64", "end_time": "int64", **_INSTANCE},
    "average_usage",
    ("start_time", "end_time", "collection_id", "instance_index"),
)
MACHINES = Kind(
    "machine_events",
    {"time": "int64", "machine_id": "int64", "type": "int8", "missing_data_reason": "int8"},
    "capacity",
    ("time", "machine_id", "type"),
)
COLLECTIONS = Kind(
    "collection_events",
    {
        "time": "int64",
        "type": "int8",
        "collection_id": "int64",
        "collection_type": "int8",
        "priority": "int32",
        "scheduling_class": "int8",
        "parent_collection_id": "int64",
        "scheduler": "int8",
        "vertical_scaling": "int8",
    },
    None,
    ("time", "type", "collection_id"),
)
FIGURE8_KINDS = {kind.name: kind for kind in (EVENTS, USAGE, MACHINES)}
KINDS = FIGURE8_KINDS | {COLLECTIONS.name: COLLECTIONS}
KINDS_BY_TABLE = KINDS | {"task_events": EVENTS, "task_usage": USAGE, "job_events": COLLECTIONS}

ALLOC_FIELDS = ("collection_type", "alloc_collection_id")
# A self-made export may leave these columns out.
OPTIONAL_FIELDS = {
    "alloc_collection_id",
    "alloc_instance_index",
    "collection_type",
    "priority",
    "scheduling_class",
    "missing_data_reason",
    "parent_collection_id",
    "scheduler",
    "vertical_scaling",
}
