import os
import socket
import sys
from pathlib import Path

import click

from perf_assets.errors import BadInputError


@click.command("ui")
@click.option("--port", default=3000, show_default=True, type=click.IntRange(1, 65535), help="The port, on loopback.")
def command(port: int) -> None:
    """Open the Dagster UI, with its sensors on."""
    from perf_assets.catalog import open_store
    from perf_assets.cli.reloading import reload_on_changes
    from perf_assets.cli.servers import serve
    from perf_assets.defs.instance import instance_home, open_instance

    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise BadInputError(
            f"Port {port} is not free ({os.strerror(error.errno or 0)}). Give another with --port."
        ) from None
    store = open_store()
    for folder in (store.layout.traces, store.layout.results, store.layout.analyses):
        folder.mkdir(parents=True, exist_ok=True)
    # Created here, because the webserver and the daemon would race to do it.
    with open_instance(store):
        pass
    home = instance_home(store)
    environment = os.environ | {
        "DAGSTER_HOME": str(home),
        "PERF_ASSETS_DATA": str(store.root),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")]),
    }
    click.echo(f"Starting the UI at http://127.0.0.1:{port}. Drop trace shards into {store.layout.traces}.", err=True)
    # Its warnings are about `dg`, which this does not use, and about a dagster.yaml that is meant for `dagster dev`.
    dagster = [sys.executable, "-W", "ignore", "-m", "dagster", "dev", "--log-level", "error"]
    arguments = ["--module-name", "perf_assets.definitions", "--host", "127.0.0.1", "--port", str(port)]
    reload_on_changes(store, port)
    serve([*dagster, *arguments], environment, store.machine_lock)
