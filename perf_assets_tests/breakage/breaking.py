"""Ways to break a command, with what must hold of every command afterwards."""

import os
import random
import re
import shutil
import signal
import subprocess
import time
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from perf_assets.defs.instance import open_instance
from perf_assets_tests.support import COMMAND, run_cli, unavailable, wait_for

KILL, CTRL_C = signal.SIGKILL, signal.SIGINT
UNSHARE = ["unshare", "--map-root-user", "--mount"]
# Runs a command on a copy of the data folder that has $1 kB of room, and copies back what became of it.
ON_A_SMALL_DISK = """
    room=$1 disk=$2 data=$PERF_ASSETS_DATA; shift 2
    mkdir -p "$data" && mount -t tmpfs tmpfs "$disk" && cp -a "$data/." "$disk" || exit 99
    size=$(($(du -sk "$disk" | cut -f1) + room))k
    mount --options-mode ignore -o remount,size=$size "$disk" && mount --bind "$disk" "$data" || exit 99
    "$@"; status=$?
    umount "$data" && rm -r "$data" && cp -a "$disk" "$data" && exit $status"""


@contextmanager
def running(*arguments):
    """The command, as a terminal's foreground job. It must end with no traceback, and leave no process."""
    mark = uuid.uuid4().hex
    with TemporaryDirectory() as temporary, (log := Path(temporary, "log")).open("w") as messages:
        process = subprocess.Popen(
            [*COMMAND, *map(str, arguments)],
            stdout=subprocess.DEVNULL,
            stderr=messages,
            env=os.environ | {"BROKEN_COMMAND": mark, "TMPDIR": temporary},
            start_new_session=True,
        )
        try:
            _wait_for_python(process)
            yield process
            process.wait(180)
            wait_for(lambda: not _marked(mark), "the command's processes to end")
        finally:
            for survivor in _marked(mark):
                with suppress(psutil.NoSuchProcess):
                    survivor.kill()
            process.wait()
        _assert_only_messages(log.read_text())


def _wait_for_python(process):
    """Until the package is imported, Ctrl-C is the interpreter's to answer. Then SIGTERM gets a handler."""
    if not (status := Path(f"/proc/{process.pid}/status")).exists():
        return time.sleep(2)

    def handles_sigterm():
        return int(re.search(r"SigCgt:\s*(\w+)", status.read_text())[1], 16) >> (signal.SIGTERM - 1) & 1

    return wait_for(lambda: process.poll() is not None or handles_sigterm(), "Python to start")


def _marked(mark):
    return [each for each in psutil.process_iter(["environ"]) if mark in (each.info["environ"] or {}).values()]


def _assert_only_messages(messages):
    assert not re.search("Traceback|Exception", messages), messages


def send(process, stop):
    if stop != CTRL_C:
        process.send_signal(stop)
    elif process.poll() is None:
        os.killpg(process.pid, stop)


def stopped(arguments, seconds, stops=(KILL, CTRL_C), statuses=()):
    """Stops the command by each signal in turn, at seeded moments spread over `seconds`, and yields the signal.

    On a faster machine it may end first, with 0 or one of `statuses`.
    """
    rng = random.Random(arguments[0])
    for number, stop in enumerate(stops):
        with running(*arguments) as process:
            with suppress(subprocess.TimeoutExpired):
                process.wait(seconds * (number + rng.random()) / len(stops))
            send(process, stop)
        assert process.returncode in (0, *statuses, -stop, 128 + stop)
        yield stop


def starve(arguments, least_kb, most_kb):
    """Runs the command with a seeded amount of room on the data folder's disk, which must be too little."""
    if not shutil.which("unshare") or subprocess.run([*UNSHARE, "true"], capture_output=True).returncode:
        unavailable("this system does not allow a private mount to fill")
    room = random.Random(f"{arguments[0]} {least_kb}").randint(least_kb, most_kb)
    with TemporaryDirectory() as disk:
        command = [*UNSHARE, "sh", "-c", ON_A_SMALL_DISK, "sh", room, disk, *COMMAND, *arguments]
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=300)
    _assert_only_messages(done.stderr)
    assert done.returncode == 3, done.stderr
    assert re.search("space|disk", done.stderr.splitlines()[-1]), done.stderr


def finish(store, arguments):
    """The next command is not held up, and leaves no run for the queue to wait on."""
    done = run_cli(*arguments)
    with open_instance(store) as instance:
        assert all(run.is_finished for run in instance.get_runs())
    return done


def break_benchmark(store, arguments, seconds, is_clean):
    """Only a kill leaves anything for the next benchmark to remove, and no run or metric is stored twice."""
    starve(arguments, 300, 2500)
    assert is_clean()
    for stop in stopped(arguments, seconds, stops=(CTRL_C, CTRL_C, KILL)):
        assert stop == KILL or is_clean()
    run_id = finish(store, arguments).stderr.rpartition("Kept as run ")[2].split()[0]
    assert is_clean()
    assert store.query("SELECT status FROM benchmark_runs WHERE run_id = ?", [run_id]) == [{"status": "succeeded"}]
    assert store.query("SELECT run_id, name FROM benchmark_metrics GROUP BY ALL HAVING count(*) > 1") == []
