"""Starts Spark's driver program as a child process, hands it jobs, and ends it."""

import logging
import os
import pickle
import re
import signal
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path
from typing import TYPE_CHECKING, Any

from perf_assets.engines.spark.cluster import LOOPBACK, Cluster, check_java
from perf_assets.errors import RunFailedError

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

log = logging.getLogger(__name__)

OpenSession = Callable[[dict[str, str]], "SparkSession"]

LEAST_START_TIMEOUT_S = 120
MENTION_WAITING_AFTER_S = 15
STOP_TIMEOUT_S = 20
_EXCEPTION = re.compile(r"^(?:Caused by: |Exception in thread \S+ |: )?[\w.$]*(?:Error|Exception): (.+)", re.MULTILINE)


class Driver:
    def __init__(self, cluster: Cluster, logs: Path) -> None:
        """Call `open` next, and `stop` afterwards, also if that fails."""
        check_java()
        cluster.check_reachable()
        log.info("Starting Spark on %s.", cluster.master)
        self._cluster = cluster
        self._log = logs / f"spark-{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:6]}.log"
        self._keeps_log = False
        logs.mkdir(parents=True, exist_ok=True)
        # Only this variable binds Spark's UI, should someone turn it on.
        binding = {"SPARK_LOCAL_IP": LOOPBACK} if cluster.is_on_this_machine else {}
        self._connection, theirs = Pipe()
        with theirs, self._log.open("wb") as output:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "perf_assets.engines.spark.child", str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env={**binding, **os.environ, "PYSPARK_PYTHON": cluster.python},
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def open(self, open_session: OpenSession) -> None:
        self._send((pickle.dumps(open_session), self._cluster.spark_config()))
        # On YARN, opening a session includes the wait in the cluster's queue.
        if not self._connection.poll(timeout_s := max(self._cluster.timeout_s, LEAST_START_TIMEOUT_S)):
            raise self.failure(f"it did not answer within {timeout_s:g} s")
        self._receive()

    def map(self, function: bytes, items: Sequence[Any]) -> Iterator[Any]:
        """The results of the pickled function as they come. A task that Spark ran twice may give its own twice."""
        self._send((function, items))
        while True:
            self._wait_for_executors()
            message, result = self._receive()
            if message == "done":
                return
            if message == "result":
                yield result

    def _wait_for_executors(self) -> None:
        timeout_s = self._cluster.timeout_s
        if self._connection.poll(min(timeout_s, MENTION_WAITING_AFTER_S)):
            return
        if timeout_s > MENTION_WAITING_AFTER_S:
            log.info("Waiting for Spark to provide executors, for up to %g s.", timeout_s)
        if not self._connection.poll(max(timeout_s - MENTION_WAITING_AFTER_S, 0)):
            raise self.failure(
                f"no executor took a task in {timeout_s:g} s. Check that workers are up, have the cores and "
                "memory asked for, and can reach this machine"
            )

    def _send(self, request: object) -> None:
        with suppress(ConnectionError):  # The next answer tells why.
            self._connection.send(request)

    def _receive(self) -> tuple[str, Any]:
        try:
            message, content = self._connection.recv()
        except (EOFError, ConnectionError):
            raise self.failure(f"its driver ended. {_cause(self._log.read_text(errors='replace'))}") from None
        if message != "failed":
            return message, content
        if "JAVA_GATEWAY_EXITED" in content:
            raise self.failure(f"its Java process ended. {_cause(self._log.read_text(errors='replace'))}")
        raise self.failure(_cause(content))

    def failure(self, cause: str) -> RunFailedError:
        self._keeps_log = True
        return RunFailedError(f"Spark on {self._cluster.master} failed: {cause.rstrip('. ')}. Its log is {self._log}")

    def stop(self) -> None:
        self._connection.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(STOP_TIMEOUT_S)
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        if not self._keeps_log:
            self._log.unlink(missing_ok=True)


def _cause(trace: str) -> str:
    """The innermost exception of a Java or Python trace, else its last line."""
    lines = _EXCEPTION.findall(trace) or trace.strip().splitlines() or [""]
    return str(lines[-1]).strip()[:500]
