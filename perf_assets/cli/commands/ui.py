import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import click

from perf_assets.errors import BadInputError, RunFailedError

STOPPING_S = 60


@click.command("ui")
@click.option("--port", default=3000, show_default=True, type=click.IntRange(1, 65535), help="The port, on loopback.")
def command(port: int) -> None:
    """Open the Dagster UI, with its sensors on."""
    from perf_assets.catalog import open_store
    from perf_assets.defs.instance import instance_home, open_instance

    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise BadInputError(
            f"Port {port} is not free ({os.strerror(error.errno or 0)}). Give another with --port."
        ) from None
    store = open_store()
    for inbox in ("traces", "results"):
        (store.root / inbox).mkdir(parents=True, exist_ok=True)
    # Created here, because the webserver and the daemon would race to do it.
    with open_instance(store):
        pass
    home = instance_home(store)
    environment = os.environ | {
        "DAGSTER_HOME": str(home),
        "PERF_ASSETS_DATA": str(store.root),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")]),
    }
    click.echo(f"Starting the UI at http://127.0.0.1:{port}. Drop trace shards into {store.root / 'traces'}.", err=True)
    # Its warnings are about `dg`, which this does not use, and about a dagster.yaml that is meant for `dagster dev`.
    dagster = [sys.executable, "-W", "ignore", "-m", "dagster", "dev", "--log-level", "error"]
    arguments = ["--module-name", "perf_assets.definitions", "--host", "127.0.0.1", "--port", str(port)]
    _serve([*dagster, *arguments], environment)


def _serve(dagster: list[str], environment: dict[str, str]) -> None:
    """Left to itself, `dagster dev` is outlived by its servers when it is killed, and by its runs when it is ended."""
    from perf_assets.engines.processes import Guarded

    server = Guarded(dagster, environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    stopping = threading.Event()
    output = threading.Thread(target=_relay, args=(server.stdout, stopping), daemon=True)
    try:
        output.start()
        server.wait()
    except KeyboardInterrupt:
        stopping.set()
        server.signal_all(signal.SIGTERM)
        click.echo("Stopping the UI and its runs.", err=True)
        # Its output ends with the last of its processes, which may be a run that is clearing up on a cluster.
        if output.is_alive():
            output.join(STOPPING_S)
        return
    finally:
        server.end()
    output.join(STOPPING_S)
    raise RunFailedError("The UI stopped by itself. Start it again once the cause above is removed.")


def _relay(lines: Iterable[bytes], stopping: threading.Event) -> None:
    """Dagster's processes answer a signal with a traceback while they start, which is no news."""
    for line in lines:
        if not stopping.is_set():
            with suppress(OSError):
                os.write(sys.stderr.fileno(), line)
