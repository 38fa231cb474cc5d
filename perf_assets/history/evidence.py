"""Two tests of whether neighbouring stretches of a series lie at one level. A shift must pass both."""

import math

import numpy as np
from scipy.special import expit, ndtri

from perf_assets.history.noise import residuals, spread
from perf_assets.history.series import Values

SPIKE_SPREADS = 3
AUTOCORRELATIONS = np.linspace(0, 0.7, 8)


def size_p_value(window: Values, cut: int) -> float:
    """The chance of so large and sudden a step at `cut`. Drift does not fool it; noise with two modes can.

    A likelihood ratio with AR(1) errors, averaged over their autocorrelation, after spikes are damped.
    """
    size = len(window)
    deviations = residuals(window, [cut])
    if not (limit := SPIKE_SPREADS * spread(deviations)):
        return float(window[0] == window[-1])
    damped = np.where(np.abs(deviations) < 2 * limit, np.clip(deviations, -limit, limit), 0)
    scaled = (window - deviations + damped - window[cut]) / limit
    terms = np.stack([np.ones(size), np.arange(size) >= cut, scaled])
    # Generalised least squares of the values on a constant and the step, for every autocorrelation at once.
    lagged = terms[:, 1:] @ terms[:, :-1].T
    rho = AUTOCORRELATIONS[:, None, None]
    products = terms @ terms.T - rho * (lagged + lagged.T) + rho**2 * (terms[:, 1:-1] @ terms[:, 1:-1].T)
    centred = products - products[:, :, :1] * products[:, :1, :] / products[:, :1, :1]
    flat = centred[:, 2, 2]
    stepped = flat - centred[:, 1, 2] ** 2 / centred[:, 1, 1]
    misfits = np.maximum([flat, stepped], 1e-12)  # A series of ties can fit exactly.
    weights = np.log((1 - AUTOCORRELATIONS**2) / products[:, 0, 0]) / 2
    without, with_step = np.logaddexp.reduce(weights - (size - 2) / 2 * np.log(misfits), axis=1)
    return _p_value(with_step - without)


def order_p_value(window: Values, cut: int) -> float:
    """The chance that a shuffle parts the points as well at `cut`. No shape of noise fools it; drift can."""
    size = len(window)
    least = 2 * math.exp(math.lgamma(cut + 1) + math.lgamma(size - cut + 1) - math.lgamma(size + 1))
    return least if gap(window, cut) > 0 else max(_p_value(_rank_evidence(window, cut)), least)


def gap(window: Values, cut: int) -> float:
    """The room between the two sides; negative where they overlap."""
    old, new = window[:cut], window[cut:]
    return float(max(new.min() - old.max(), old.min() - new.max()))


def _p_value(log_likelihood_ratio: float) -> float:
    return math.erfc(math.sqrt(max(log_likelihood_ratio, 0)))


def _rank_evidence(window: Values, cut: int) -> float:
    """The log-likelihood ratio of a logistic regression of side on rank.

    It follows a permutation test far into the tail, also with ties or a side of three points, where a t-test is off
    by orders of magnitude.
    """
    scores = _normal_scores(window)
    size, after = len(window), len(window) - cut
    total, variance = float(scores[cut:].sum()), float(scores @ scores) / size
    rough = total**2 * size / (2 * cut * after * variance) if variance else 0.0
    # The normal approximation will do where the answer is plain either way.
    if rough < 3 or (rough > 60 and min(cut, after) > 40):
        return rough

    def likelihood(intercept: float, slope: float) -> float:
        return intercept * after + slope * total - float(np.logaddexp(0, intercept + slope * scores).sum())

    intercept, slope = math.log(after / cut), 0.0
    best = null = likelihood(intercept, slope)
    for _ in range(12):
        chances = expit(intercept + slope * scores)
        weights = chances * (1 - chances)
        a, b, c = float(weights.sum()), float(weights @ scores), float(weights @ (scores * scores))
        if (determinant := a * c - b * b) < 1e-12:
            break
        miss, tilt = after - float(chances.sum()), total - float(chances @ scores)
        move, turn = (c * miss - b * tilt) / determinant, (a * tilt - b * miss) / determinant
        # Newton's method overshoots when one side is short.
        while (reached := likelihood(intercept + move, slope + turn)) < best - 1e-9:
            move, turn = move / 2, turn / 2
        intercept, slope, gain, best = intercept + move, slope + turn, reached - best, reached
        if gain < 0.05:
            break
    return best - null


def _normal_scores(values: Values) -> Values:
    """Ranks, spaced like normal noise. A spike then weighs no more than any other largest value."""
    order = np.argsort(values)
    ordered = values[order]
    ranks = np.empty(len(values))
    ranks[order] = (ordered.searchsorted(ordered, "left") + ordered.searchsorted(ordered, "right") + 1) / 2
    scores: Values = ndtri(ranks / (len(values) + 1))
    return scores - float(scores.sum()) / len(scores)
