"""A load-generating process. Commands come pickled on standard input, and reports leave on standard output.

Nothing else runs here, so neither Dagster's threads nor its garbage delay a request.
"""

import asyncio
import gc
import os
import pickle
import resource
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import uvloop

from perf_assets.benchmarks.http.generator import Generator, Report, Stage

# macOS refuses more, though its hard limit says there is none.
MOST_OPEN_FILES = 10_240


def _write(report: Report) -> None:
    pickle.dump(report, sys.stdout.buffer)
    sys.stdout.buffer.flush()


def _obey(
    generator: Generator, loop: asyncio.AbstractEventLoop, stages: asyncio.Queue[tuple[Stage, float, int]]
) -> None:
    """Ends this process when its parent's end of the pipe closes, which it does however the parent dies."""
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            if command := pickle.load(sys.stdin.buffer):
                loop.call_soon_threadsafe(stages.put_nowait, command)
            else:
                loop.call_soon_threadsafe(generator.stop)
    os._exit(0)


async def _main() -> None:
    # A thread writes, so that a full pipe never holds up a request.
    writer = ThreadPoolExecutor(1)
    generator = Generator(pickle.load(sys.stdin.buffer), lambda report: writer.submit(_write, report))
    stages: asyncio.Queue[tuple[Stage, float, int]] = asyncio.Queue()
    threading.Thread(target=_obey, args=(generator, asyncio.get_running_loop(), stages), daemon=True).start()
    gc.freeze()
    # Each request leaves a tuple, which would set off a search for garbage every few milliseconds.
    gc.set_threshold(100_000)
    _write(Report(is_last=True))
    while True:
        await generator.run(*await stages.get())


if __name__ == "__main__":
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    most = MOST_OPEN_FILES if hard == resource.RLIM_INFINITY else hard
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, most), hard))
    # Once there are threads, Linux holds a process up for some 20 ms each time that its table of files doubles.
    os.close(os.dup2(0, min(most, MOST_OPEN_FILES) - 1))
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        uvloop.run(_main())
    # The parent died during the start.
    os._exit(0)
