"""The search for the highest rate that a service holds: doubling, bisection, and a longer trial to confirm."""

import math
from collections.abc import Callable
from dataclasses import dataclass

PRECISION = 1.06
# A short trial cannot tell a rate just above capacity from one just below, so a little less is confirmed.
MARGIN = 0.96
STEP_DOWN = 0.93
MOST_CONFIRMATIONS = 4
LEAST_RATE = 0.5


@dataclass(frozen=True)
class Trial:
    rate: float
    is_confirmation: bool
    problem: str | None
    """Why the rate did not hold."""
    is_client_limit: bool = False


@dataclass(frozen=True)
class Search:
    confirmed_rate: float | None
    limit: Trial | None
    """The trial at the lowest rate that did not hold. None if even the highest rate allowed did."""


def search(run_trial: Callable[[float, bool], Trial], first_rate: float, max_rate: float) -> Search:
    """`run_trial(rate, is_confirmation)` loads the service. No rate is more than twice one that held, or the first."""

    def attempt(rate: float) -> Trial:
        # One hiccup must not decide the search.
        trial = run_trial(rate, False)
        return run_trial(rate, False) if trial.problem else trial

    held, limit, rate = 0.0, None, min(first_rate, max_rate)
    while True:
        trial = attempt(rate)
        if trial.problem:
            limit = trial
        else:
            held = rate
        if limit is None:
            if held >= max_rate:
                break
            rate = min(2 * held, max_rate)
        elif not held:
            if (rate := limit.rate / 2) < LEAST_RATE:
                return Search(None, limit)
        elif limit.rate / held > PRECISION:
            rate = _rounded(math.sqrt(held * limit.rate))
        else:
            break
    rate = _rounded(held * MARGIN) if limit else held
    for failures in range(1, MOST_CONFIRMATIONS + 1):
        trial = run_trial(rate, True)
        if not trial.problem:
            return Search(rate, limit)
        # The steps grow, for a service that bears a burst far better than a lasting load.
        limit, rate = trial, _rounded(rate * STEP_DOWN**failures)
    return Search(None, limit)


def _rounded(rate: float) -> float:
    return float(f"{rate:.3g}")
