"""A real standalone master with worker processes, all on loopback."""

import json
import os
import shlex
import subprocess
import sys
from contextlib import suppress
from itertools import count
from pathlib import Path

import psutil
import pyspark

from perf_assets_tests.support import free_port, wait_for

SPARK_HOME = Path(pyspark.__file__).parent
QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


class Stage:
    """The executors' Python, and what it is told and tells. See `executor_site/sitecustomize.py`."""

    def __init__(self, folder):
        self.folder = folder
        self.python = folder / "python"
        # -S skips .pth files, so that this Python has the libraries but not a checkout of the package.
        site, libraries = (
            shlex.quote(str(each)) for each in (Path(__file__).parent / "executor_site", SPARK_HOME.parent)
        )
        start = "import runpy, sitecustomize, sys; del sys.argv[0]; runpy.run_module(sys.argv[0], run_name='__main__')"
        self.python.write_text(
            f"#!/bin/sh\nshift\nexport STAGE={shlex.quote(str(folder))}\n"
            f'export PYTHONPATH={site}:"$PYTHONPATH":{libraries}\n'
            f'exec {shlex.join([sys.executable, "-SP", "-c", start])} "$@"\n'
        )
        self.python.chmod(0o755)
        self.options = ["--spark-conf", f"spark.pyspark.python={self.python}"]

    def arrange(self, worker="local", **mishaps):
        (self.folder / f"{worker}.json").write_text(json.dumps(mishaps, default=str))

    def wait_until_paused(self, run, worker="local"):
        wait_for(lambda: (self.folder / f"{worker}.paused").exists() or run.poll() is not None, "the pause", 300)
        assert run.poll() is None, run.communicate()

    def writers(self, suffix):
        return {path.name.partition(".")[0] for path in self.folder.glob(f"*.wrote{suffix}")}


class Standalone:
    def __init__(self, folder):
        self._folder = folder
        self._names = (f"worker{number}" for number in count())
        port = free_port()
        self.url = f"spark://127.0.0.1:{port}"
        self.workers = {}
        self._master = self._start("master", "master.Master", "--port", str(port))

    def _start(self, name, main, *arguments):
        environment = {
            **{key: value for key, value in os.environ.items() if key != "PYTHONPATH"},
            "WORKER": name,
            "SPARK_HOME": str(SPARK_HOME),
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LOCAL_DIRS": str(self._folder),
            "SPARK_DAEMON_JAVA_OPTS": f"{QUICK_START} -Dspark.master.rest.enabled=false",
        }
        command = [SPARK_HOME / "bin" / "spark-class", f"org.apache.spark.deploy.{main}"]
        with (self._folder / f"{name}.log").open("w") as log:
            return psutil.Popen(
                [*command, "--host", "127.0.0.1", "--webui-port", "0", *arguments],
                env=environment,
                cwd=self._folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def _wait_until_logged(self, name, words):
        wait_for(lambda: words in (self._folder / f"{name}.log").read_text(), f"{name} to say {words!r}", 180)

    def two_workers(self):
        """Starts as many as are missing, and returns the names of both."""
        self._wait_until_logged("master", "ALIVE")
        while len(self.workers) < 2:
            name = next(self._names)
            size = ["--cores", "1", "--memory", "1g", "--work-dir", str(self._folder / name)]
            self.workers[name] = self._start(name, "worker.Worker", *size, self.url)
        for name in self.workers:
            self._wait_until_logged(name, "Successfully registered")
        return list(self.workers)

    def kill(self, worker):
        _kill_tree(self.workers.pop(worker))

    def stop(self):
        for process in (*self.workers.values(), self._master):
            _kill_tree(process)


def _kill_tree(root):
    for process in (root, *root.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    root.wait()
