"""The codes of Google's 2019 trace. Those of 2011 are mapped to them on reading."""

from enum import IntEnum

AFTER_TRACE = 2**63 - 1
WINDOW_US = 300_000_000
ALLOC_SET = 1


class Event(IntEnum):
    SUBMIT = 0
    QUEUE = 1
    ENABLE = 2
    SCHEDULE = 3
    EVICT = 4
    FAIL = 5
    FINISH = 6
    KILL = 7
    LOST = 8
    UPDATE_PENDING = 9
    UPDATE_RUNNING = 10


class MachineEvent(IntEnum):
    UNKNOWN = 0
    ADD = 1
    REMOVE = 2
    UPDATE = 3


EVENTS_OF_2011 = (Event.SUBMIT, *(event for event in Event if event >= Event.SCHEDULE))
MACHINE_EVENTS_OF_2011 = (MachineEvent.ADD, MachineEvent.REMOVE, MachineEvent.UPDATE)

OUTCOMES = {**{event.name: int(event) for event in Event if Event.EVICT <= event <= Event.LOST}, "NONE": -1}

TIERS = {
    2011: {"free": 0, "batch": 2, "production": 9},
    2019: {"free": 0, "batch": 100, "mid": 116, "production": 120},
}
"""The least priority of each tier: for 2011 by Google's paper of 2020, for 2019 by its notebooks."""
