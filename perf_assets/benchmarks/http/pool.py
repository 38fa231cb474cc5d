"""The load-generating processes, among which a stage is shared out."""

import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from time import perf_counter
from typing import IO

import perf_assets
from perf_assets.benchmarks.http.generator import Report, Stage, Target
from perf_assets.benchmarks.http.tally import Tally
from perf_assets.errors import RunFailedError

# Time for every process to read its command, so that they start together.
LEAD_S = 0.1


class Pool:
    """Its processes keep their connections from stage to stage. Secrets reach them through a pipe."""

    def __init__(self, target: Target, processes: int) -> None:
        self._target = target
        self._reports: queue.SimpleQueue[Report | None] = queue.SimpleQueue()
        self._workers = [self._start_worker() for _ in range(processes)]
        self.cpu_s = 0.0
        try:
            for worker in self._workers:
                _send(worker, target)
            for _ in self._workers:
                self._next_report()
        except BaseException:
            self.close()
            raise

    def run(self, stage: Stage, goes_on: Callable[[Tally], bool]) -> Tally:
        """Runs `stage`. `goes_on` is asked ten times a second, and may end it early."""
        workers, start = self._workers[: stage.connections], perf_counter() + LEAD_S
        for number, worker in enumerate(workers):
            connections = len(range(number, stage.connections, len(workers)))
            share = replace(stage, connections=connections, rate=stage.rate and stage.rate / len(workers))
            # The processes take turns, so that together they send at even intervals.
            delay_s = number / stage.rate if stage.rate else 0
            share = replace(share, warm_up_s=stage.warm_up_s - delay_s)
            _send(worker, (share, start + delay_s, number * len(self._target.order) // len(workers)))
        tally, running = Tally(stage, start, len(self._target.requests), len(workers)), len(workers)
        while running:
            report = self._next_report()
            tally.add(report)
            running -= report.is_last
            self.cpu_s += report.cpu_s
            if not goes_on(tally) and not tally.stopped_early:
                tally.stopped_early = True
                for worker in workers:
                    _send(worker, None)
        return tally

    def close(self) -> None:
        for worker in self._workers:
            worker.kill()
            worker.wait()
            with suppress(BrokenPipeError):
                assert worker.stdin
                worker.stdin.close()

    def _start_worker(self) -> subprocess.Popen[bytes]:
        worker = subprocess.Popen(
            # With -P, a user's own http.py in the working folder is not imported.
            [sys.executable, "-P", "-m", "perf_assets.benchmarks.http.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": _import_path()},
            # Ctrl-C is for the parent to handle.
            process_group=0,
        )
        threading.Thread(target=self._collect, args=(worker.stdout,), daemon=True).start()
        return worker

    def _collect(self, pipe: IO[bytes]) -> None:
        with pipe, suppress(EOFError, pickle.UnpicklingError):
            while True:
                self._reports.put(pickle.load(pipe))
        self._reports.put(None)

    def _next_report(self) -> Report:
        if (report := self._reports.get()) is None:
            raise RunFailedError("A process of the load generator ended before its time. Was it killed?")
        return report


def _send(worker: subprocess.Popen[bytes], command: object) -> None:
    assert worker.stdin
    # That a process has ended is noticed where its reports are read.
    with suppress(BrokenPipeError):
        pickle.dump(command, worker.stdin)
        worker.stdin.flush()


def _import_path() -> str:
    """This package's folder first, where it is not installed, as on a Ray cluster."""
    return os.pathsep.join(filter(None, [str(Path(perf_assets.__file__).parents[1]), os.environ.get("PYTHONPATH")]))
