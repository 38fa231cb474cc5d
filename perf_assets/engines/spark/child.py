"""Spark's driver program, in a process of its own. It maps pickled functions over pickled items for its parent.

PySpark keeps its JVM for as long as its process lives, takes over Ctrl-C and writes to the terminal. None of that
reaches the parent. When the connection closes, however the parent ends, so does Spark.
"""

import os
import pickle
import re
import shlex
import sys
import tempfile
import threading
import traceback
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import psutil
from pyspark import SparkContext
from pyspark.accumulators import AddingAccumulatorParam

# A task costs Spark some 50 ms, so beyond this many, items share one. Large clusters still get a few for each core.
USUAL_MOST_TASKS = 512
TASKS_PER_CORE = 4
POLL_S = 0.1
POLLS_PER_STATUS = 5

Send = Callable[[tuple[str, Any]], None]


def main(connection: Connection) -> None:
    """Receives the session's settings, then jobs. Answers with `result`, `busy`, `done` and `failed` messages."""
    requests: SimpleQueue[Any] = SimpleQueue()
    with tempfile.TemporaryDirectory(prefix="perf-assets-spark-") as folder:
        threading.Thread(target=_serve, args=(requests, connection.send, Path(folder)), daemon=True).start()
        with suppress(EOFError, OSError):
            while True:
                requests.put(connection.recv())
        # On SIGTERM the JVM stops the session, in whatever state, and removes its files.
        this = psutil.Process()
        for process in this.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                process.terminate()
        psutil.wait_procs(this.children())
    os._exit(0)


def _serve(requests: SimpleQueue[Any], send: Send, folder: Path) -> None:
    try:
        open_session, settings = requests.get()
        _pass_to_launcher(settings, folder / "spark.properties")
        context = pickle.loads(open_session)({}).sparkContext
        send(("done", None))
        while True:
            _run_job(context, send, *requests.get())
    except Exception:
        send(("failed", traceback.format_exc()))


def _pass_to_launcher(settings: Mapping[str, str], file: Path) -> None:
    """Through a private file. PySpark would put them on the JVM's command line, which every user can read."""

    def escaped(text: str) -> str:
        return re.sub(r"[\\=:#!\s]", lambda found: f"\\u{ord(found[0]):04x}", text)

    file.write_text("".join(f"{escaped(name)}={escaped(value)}\n" for name, value in settings.items()), "utf-8")
    ours = shlex.join(["--properties-file", str(file), "--load-spark-defaults"])
    os.environ["PYSPARK_SUBMIT_ARGS"] = f"{ours} {os.environ.get('PYSPARK_SUBMIT_ARGS', 'pyspark-shell')}"


def _run_job(context: SparkContext, send: Send, function: bytes, items: Sequence[Any]) -> None:
    """Sends each result as its task ends. `collect` would wait for all, so they come through an accumulator."""
    arrived: deque[Any] = deque()
    outbox: Any = context.accumulator(arrived, AddingAccumulatorParam(deque()))
    count = min(len(items), max(USUAL_MOST_TASKS, TASKS_PER_CORE * context.defaultParallelism))
    # Round robin, since the largest items come first.
    tasks = context.parallelize([items[first::count] for first in range(count)], count)
    status = context.statusTracker()
    job = ThreadPoolExecutor(1).submit(tasks.foreach, lambda task: outbox.add(list(map(pickle.loads(function), task))))
    polls, is_over = 0, False
    while not is_over:
        is_over = bool(wait([job], POLL_S).done)
        while arrived:
            send(("result", arrived.popleft()))
        polls += 1
        if polls % POLLS_PER_STATUS == 0 and not is_over:
            stages = map(status.getStageInfo, status.getActiveStageIds())
            if any(stage and stage.numActiveTasks for stage in stages):
                send(("busy", None))
    job.result()
    send(("done", None))


if __name__ == "__main__":
    main(Connection(int(sys.argv[1])))
