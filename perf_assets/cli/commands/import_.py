from pathlib import Path

import click

from perf_assets.cli.labels import label
from perf_assets.errors import BadInputError
from perf_assets.text import counted


@click.command("import")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...", type=click.Path(readable=False, path_type=Path))
@click.option("--suite", metavar="NAME", callback=label, help="The suite. By default from each file, or its path.")
@click.option(
    "--revision", metavar="LABEL", callback=label, help="What was tested. By default from each file, or its path."
)
def command(paths: tuple[Path, ...], suite: str | None, revision: str | None) -> None:
    """Import results made elsewhere, and look for changes.

    Takes files and folders of Ray's perf_metrics JSON, pytest-benchmark, Google Benchmark and hyperfine JSON,
    Tekton runs from kubectl, and CSV. Importing twice changes nothing.
    """
    from perf_assets.cli.runs import run_job

    config = {"paths": [str(path.absolute()) for path in paths], "suite": suite, "revision": revision}
    result = run_job("import_results", {"imported_results": config})
    imported, changes = (
        {name: entry.value for name, entry in result.asset_materializations_for_node(asset)[0].metadata.items()}
        for asset in ("imported_results", "metric_changes")
    )
    if imported["runs_found"] and changes["dagster/row_count"]:
        click.echo(f"Level shifts in all history: {changes['dagster/row_count']:,}. See: perf-assets changes", err=True)
    if isinstance(bad := imported["bad_files"], int) and bad:
        rest = " The rest went in." if imported["runs_found"] else ""
        raise BadInputError(f"{counted(bad, 'file')} could not be imported.{rest}")
    if not imported["runs_found"]:
        raise BadInputError(f"There are no results in {', '.join(map(str, paths))}. --help lists the formats.")
