import logging
import os
import shlex

import click

log = logging.getLogger(__name__)

CELL = "synthetic"
MACHINES = 120
STEPS = (
    f"study {CELL}",
    "bench serve --protocol http --kind latency --kind throughput --pair 100:100",
    "bench pipelines",
    "report",
)


@click.command("demo")
@click.pass_context
def command(context: click.Context) -> None:
    """Run all that needs no cluster, then write the report.

    Figure 8 and the study of a generated cell, a short Ray Serve benchmark, and pipelines run on this machine.
    """
    from perf_assets.catalog import open_store
    from perf_assets.store.files import locked, staged
    from perf_assets.traces.synthetic import write_cell

    layout = open_store().layout
    with locked(layout.lock("demo")):
        if not (cell := layout.traces / CELL).exists():
            log.info("Generating a synthetic cell of %s machines in %s.", MACHINES, cell)
            with staged(cell, alone=True) as folder:
                write_cell(folder, MACHINES, machines_per_shard=MACHINES // 4)
    # A demo is no reason to put load on somebody's cluster.
    for variable in ("PERF_ASSETS_RAY_ADDRESS", "PERF_ASSETS_ENGINE"):
        os.environ.pop(variable, None)
    main = context.find_root().command
    for arguments in (["trace", str(cell), "--machine-utilization"], *map(shlex.split, STEPS)):
        click.secho(f"\n$ perf-assets {shlex.join(arguments)}", bold=True, err=True)
        main.main(arguments, "perf-assets", standalone_mode=False)
    log.info("\nOpen that file in a browser, or run `perf-assets ui` to see the assets and their charts.")
