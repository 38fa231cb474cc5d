"""The choices that the gate, `changes`, the UI and the report share. Light, so that commands can declare options."""

import math
from dataclasses import dataclass

from perf_assets.errors import BadInputError
from perf_assets.settings import variable

STATISTICS = ("best", "median", "mean")
YES, NO = ("1", "true", "yes", "on"), ("0", "false", "no", "off")


@dataclass(frozen=True)
class Policy:
    default_branch: str | None = None
    statistic: str = "best"
    """Which figure of a benchmark's repetitions stands for the run."""
    min_change: float = 0.05
    """The smallest change that fails the gate, as a fraction."""
    confirm: bool = False
    """Whether a regression fails only once a second run shows it."""


def read_policy(
    default_branch: str | None = None,
    statistic: str | None = None,
    min_change: str | None = None,
    confirm: bool | None = None,
) -> Policy:
    """The given options; for those left out, the `PERF_ASSETS_…` variable of the same name, else the default."""
    statistic = (statistic or variable("PERF_ASSETS_STATISTIC") or Policy.statistic).lower()
    if statistic not in STATISTICS:
        raise BadInputError(
            f"The field `statistic` or PERF_ASSETS_STATISTIC is {statistic!r}. Give one of {', '.join(STATISTICS)}."
        )
    if confirm is None:
        answer = (variable("PERF_ASSETS_CONFIRM") or "no").lower()
        if answer not in YES + NO:
            raise BadInputError(f"PERF_ASSETS_CONFIRM is {answer!r}. Give true or false.")
        confirm = answer in YES
    percent = min_change or variable("PERF_ASSETS_MIN_CHANGE")
    branch = default_branch or variable("PERF_ASSETS_DEFAULT_BRANCH")
    return Policy(branch, statistic, _fraction(percent) if percent else Policy.min_change, confirm)


def _fraction(percent: str) -> float:
    """The sign is required, because 0.1 could mean a tenth or a thousandth."""
    try:
        number = float(percent.strip().removesuffix("%"))
    except ValueError:
        number = math.nan
    if not (percent.strip().endswith("%") and 0 <= number < math.inf):
        raise BadInputError(
            f"--min-change, `min_change` or PERF_ASSETS_MIN_CHANGE is {percent!r}. Give a percentage, such as 10%."
        )
    return number / 100
