"""Executes one pipeline with kfp.local, whose state is process-wide, and notes when each task starts and ends.

Run as a script, in a folder with `pipeline.yaml` and `arguments.json`. It appends to `events.jsonl` there.
"""

import itertools
import json
import os
import sys
import threading
import time
from pathlib import Path
from typing import Any


def note(**event: Any) -> None:
    with Path("events.jsonl").open("a") as events:
        events.write(json.dumps({"at": time.time(), **event}) + "\n")


def main() -> None:
    from kfp import components, local
    from kfp.local import status, subprocess_task_handler, task_dispatcher

    execute, numbers = task_dispatcher.run_single_task_implementation, itertools.count()
    run_process, current = subprocess_task_handler.run_local_subprocess, threading.local()

    # kfp.local reports no times, and has no hook for them.
    def timed(**task: Any) -> Any:
        number, succeeded = next(numbers), False
        current.task = number
        note(task=number, component=task["component_name"])
        try:
            outputs, outcome = execute(**task)
            succeeded = outcome == status.Status.SUCCESS
            return outputs, outcome
        finally:
            note(task=number, succeeded=succeeded)

    # The process is to a local task what the container is to a pod.
    def timed_process(*arguments: Any, **options: Any) -> Any:
        note(task=current.task, moment="steps_started_at")
        try:
            return run_process(*arguments, **options)
        finally:
            note(task=current.task, moment="steps_finished_at")

    task_dispatcher.run_single_task_implementation = timed
    subprocess_task_handler.run_local_subprocess = timed_process
    sys.setrecursionlimit(50_000)  # It sorts tasks recursively, one level for each link of a chain.
    # kfp.local writes this in place of every "python3" in a task's shell command, unquoted, which a space breaks.
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
    sys.executable = "python3"
    local.init(local.SubprocessRunner(use_venv=False), pipeline_root=str(Path("outputs").absolute()))
    pipeline = components.load_component_from_file("pipeline.yaml")
    arguments = json.loads(Path("arguments.json").read_text())
    note()
    try:
        pipeline(**arguments)
    except Exception as error:
        note(succeeded=False, error=str(error))
    else:
        note(succeeded=True)


if __name__ == "__main__":
    main()
