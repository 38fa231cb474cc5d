"""One Spark driver, from the launch of its JVM to its end."""

import logging
import os
import re
import subprocess
import sys
import tempfile
import time
import uuid
import warnings
import zipfile
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any, TypeVar

from py4j.protocol import Py4JError, Py4JJavaError
from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkException
from pyspark.errors.exceptions.captured import CapturedException
from pyspark.java_gateway import launch_gateway
from pyspark.sql import SparkSession

import perf_assets
from perf_assets.engines.spark.cluster import LOOPBACK, Cluster, check_java
from perf_assets.errors import BadInputError, RunFailedError

log = logging.getLogger(__name__)

Result = TypeVar("Result")
OpenSession = Callable[[dict[str, str]], SparkSession]

LEAST_ANSWER_TIMEOUT_S = 120
STOP_TIMEOUT_S = 20
_EXCEPTION = re.compile(r"^(?:Caused by: |Exception in thread \S+ )?[\w.$]*(?:Error|Exception): (.+)", re.MULTILINE)


class Driver:
    """Speaks to Spark from other threads only. In the main one PySpark takes over Ctrl-C, which py4j then trips on."""

    context: SparkContext

    def __init__(self, cluster: Cluster, logs: Path) -> None:
        self._cluster = cluster
        self._log = logs / f"spark-{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:6]}.log"
        self._keeps_log = False
        self._threads = ThreadPoolExecutor(thread_name_prefix="spark")
        self._undo = ExitStack()

    def start(self, open_session: OpenSession) -> None:
        """Call `stop` afterwards, also if this fails."""
        check_java()
        self._cluster.check_reachable()
        if SparkContext._active_spark_context:
            raise BadInputError("This process already runs Spark, with settings of its own. Stop that session first.")
        log.info("Starting Spark on %s.", self._cluster.master)
        # py4j prints tracebacks of errors that it also raises, unless the root logger has a handler.
        logging.root.addHandler(silence := logging.NullHandler())
        self._undo.callback(logging.root.removeHandler, silence)
        warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
        self._log.parent.mkdir(parents=True, exist_ok=True)
        self._undo.callback(lambda: None if self._keeps_log else self._log.unlink(missing_ok=True))
        output = self._undo.enter_context(self._log.open("wb"))
        folder = Path(self._undo.enter_context(tempfile.TemporaryDirectory(prefix="perf-assets-spark-")))

        launch = self.submit(self._launch, output)
        self._undo.callback(self._end_jvm, launch)
        code = _pack_code(folder)
        SparkContext._gateway = gateway = self.result(launch)
        SparkContext._jvm = gateway.jvm
        self.context = self.result(self.submit(self._open, open_session, code))

    def _launch(self, output: IO[bytes]) -> Any:
        """PySpark would launch a JVM that writes to our terminal, and outlives the session with its settings."""
        conf = SparkConf(loadDefaults=False).setAll(list(self._cluster.spark_config().items()))
        # Only this variable binds Spark's UI, should someone turn it on.
        binds = self._cluster.is_on_this_machine and "SPARK_LOCAL_IP" not in os.environ
        if binds:
            os.environ["SPARK_LOCAL_IP"] = LOOPBACK
        try:
            return launch_gateway(conf, {"stdout": output, "stderr": output, "start_new_session": True})  # type: ignore[no-untyped-call]
        finally:
            if binds:
                del os.environ["SPARK_LOCAL_IP"]

    def _open(self, open_session: OpenSession, code: Path) -> SparkContext:
        path = list(sys.path)
        context = open_session(self._cluster.spark_config()).sparkContext
        # Else the end of the JVM is printed as a traceback.
        context._accumulatorServer.handle_error = lambda *_: None  # type: ignore[method-assign]
        context.pythonExec = self._cluster.python
        context.addPyFile(str(code))
        # PySpark adds its temporary files to our own path too.
        sys.path[:] = path
        return context

    def submit(self, function: Callable[..., Result], *arguments: Any) -> Future[Result]:
        return self._threads.submit(function, *arguments)

    def result(self, call: Future[Result]) -> Result:
        # On YARN, opening a session includes the wait in the cluster's queue.
        if not wait([call], timeout_s := max(self._cluster.timeout_s, LEAST_ANSWER_TIMEOUT_S)).done:
            raise self.failure(f"it did not answer within {timeout_s:g} s")
        try:
            return call.result()
        except (Py4JJavaError, CapturedException) as error:
            # As text, the error asks the JVM for its trace.
            raise self.failure(_cause(self._threads.submit(str, error).result())) from None
        except (Py4JError, PySparkException, ConnectionError):
            said = "" if hasattr(self, "context") else _cause(self._log.read_text(errors="replace"))
            raise self.failure(f"its Java process ended. {said}") from None

    def failure(self, cause: str) -> RunFailedError:
        self._keeps_log = True
        return RunFailedError(f"Spark on {self._cluster.master} failed: {cause.rstrip('. ')}. Its log is {self._log}")

    def stop(self) -> None:
        self._undo.close()
        self._threads.shutdown(wait=False)

    def _end_jvm(self, launch: Future[Any]) -> None:
        if launch.exception():
            return
        gateway = launch.result()
        # At the end of its input the JVM stops the session, in whatever state, and removes its files.
        if jvm := gateway.proc:
            jvm.stdin.close()
            with suppress(subprocess.TimeoutExpired):
                jvm.wait(STOP_TIMEOUT_S)
            jvm.kill()
            jvm.wait()
        self._threads.shutdown()
        if context := SparkContext._active_spark_context:
            # What is left to stop is Python's side.
            context._jsc = None
            context.stop()
        gateway.close()
        SparkContext._gateway = SparkContext._jvm = None


def _pack_code(folder: Path) -> Path:
    """Comes before any copy that an executor has, so that driver and executors run the same code."""
    package = Path(perf_assets.__file__).parent
    with zipfile.ZipFile(packed := folder / "perf_assets.zip", "w", strict_timestamps=False) as archive:
        for source in package.rglob("*.py"):
            archive.write(source, source.relative_to(package.parent))
    return packed


def _cause(trace: str) -> str:
    """The innermost exception of a Java or Python trace, else its last line."""
    lines = _EXCEPTION.findall(trace) or trace.strip().splitlines() or [""]
    return str(lines[-1]).strip()[:500]
