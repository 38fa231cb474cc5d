"""Runs the peers for change_detection.py: a JSON list of series on standard input, their change points on output.

It runs in an environment of its own, because Otava pins older releases of numpy and scipy.
"""

import json
import sys
import time

import numpy as np
from asv.step_detect import detect_steps
from otava.series import Metric, Series
from ruptures import KernelCPD


def otava(values: list[float]) -> list[int]:
    series = Series("suite", None, list(range(len(values))), {"metric": Metric()}, {"metric": values}, {})
    return [int(change.index) for change in series.analyze().change_points["metric"]]


def asv(values: list[float]) -> list[int]:
    return [int(level[0]) for level in detect_steps(values)[1:]]


def ruptures(values: list[float]) -> list[int]:
    """It has no default penalty. Its usual example has the RBF kernel and a penalty of 10."""
    return [int(point) for point in KernelCPD("rbf").fit(np.array(values)).predict(pen=10)[:-1]]


if __name__ == "__main__":
    detect = {"Otava": otava, "asv": asv, "ruptures": ruptures}[sys.argv[1]]
    series = json.load(sys.stdin)
    started = time.process_time()
    found = [detect(values) for values in series]
    json.dump([found, time.process_time() - started], sys.stdout)
