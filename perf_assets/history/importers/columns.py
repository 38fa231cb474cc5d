"""What each column of a plain CSV holds: as the user says, else by its heading. Cells have no say."""

import re
import shlex
from collections import defaultdict
from collections.abc import Mapping

from perf_assets.delimited import column_key
from perf_assets.errors import BadInputError

# Each role, with a pattern for the keys of the headings that give it.
HEADINGS = {
    "revision": r"revision|commit|commit_hash|commit_id|sha|git_sha|version|release|build",
    "time": r"timestamp|datetime|date_time|started_at|date|time",
    "name": r"metric|metric_name|benchmark|name",
    "value": r"value|metric_value",
    "metric": r"metric_.+",
    "param": r"param(eter)?_.+",
    "unit": r"units?",
    "better": r"better|direction",
    "suite": r"suite",
    "branch": r"branch",
    "environment": r"environment|testbed|machine|host",
    "status": r"status|outcome|result|success|passed",
    "run": r"(run|iteration|repeat|repetition|trial|attempt|seed)(_(no|nr|number|index|id))?",
    # The last choice is for `#` and for no heading at all.
    "ignore": r"note_.+|(.+_)?(note|comment|remark|author|url)s?|(commit_)?message|link|(job_|build_)?id|",
}
MAY_REPEAT = ("name", "metric", "param", "run", "ignore")
_NAME_ORDER = ("name", "benchmark", "metric_name", "metric")
_PARAMETER_PREFIX = re.compile(r"^param(?:eter)?[\W_]+", re.IGNORECASE)


def checked_roles(given: Mapping[str, str]) -> dict[str, str]:
    """The user's roles, by the key of each heading."""
    for heading, role in given.items():
        if role not in HEADINGS:
            raise BadInputError(
                f"{heading}={role}: {role!r} is no role of a column. Choose from {', '.join(HEADINGS)}."
            )
    return {column_key(heading): role for heading, role in given.items()}


def role_of(heading: str, told: Mapping[str, str]) -> str | None:
    key = column_key(heading)
    return told.get(key) or next((role for role, keys in HEADINGS.items() if re.fullmatch(keys, key)), None)


def how_to_say(heading: str, *roles: str) -> str:
    """The option and the Launchpad field that give a column one of these roles."""
    options = " or ".join(f"--column {shlex.quote(f'{heading}={role}')}" for role in roles)
    return f"{options} (`columns` in the Launchpad)"


class Columns:
    """Each column is given by its place in a row."""

    def __init__(self, headings: list[str], told: Mapping[str, str]) -> None:
        self.headings = headings
        self.keys = keys = list(map(column_key, headings))
        self.having: dict[str | None, list[int]] = defaultdict(list)
        for at, heading in enumerate(headings):
            self.having[role_of(heading, told)].append(at)
        self.time_of_day = -1
        if sorted(keys[at] for at in self.having["time"]) == ["date", "time"]:
            self.time_of_day = keys.index("time")
            self.having["time"].remove(self.time_of_day)
        self._refuse_rivals()
        self.is_long = bool(self.having["name"] and self.having["value"])
        self.names = sorted(self.having["name"], key=lambda at: (*_NAME_ORDER, keys[at]).index(keys[at]))
        self.parameters = {at: _PARAMETER_PREFIX.sub("", headings[at]) for at in self.having["param"]}
        self.unassigned = self.having[None]
        self.measured = sorted([*self.having["value"], *self.having["metric"], *self.unassigned])

    def at(self, role: str) -> int:
        """The role's column, or else the empty cell that ends each row."""
        return next(iter(self.having[role]), -1)

    def _refuse_rivals(self) -> None:
        for role, columns in self.having.items():
            if role and role not in MAY_REPEAT and len(columns) > 1:
                first, second = (self.headings[at] for at in columns[:2])
                raise BadInputError(
                    f"both {first!r} and {second!r} are headings for the {role}. Say what one of them holds, "
                    f"as in {how_to_say(second, 'metric', 'ignore')}."
                )
