from pathlib import Path
from typing import Any

import click

from perf_assets.cli.labels import branch_and_environment_options, label
from perf_assets.errors import BadInputError


def _roles(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    if malformed := [text for text in given if "=" not in text]:
        raise click.BadParameter(f"{malformed[0]!r} is not like threads=param.")
    return {heading: role.strip().lower() for heading, _, role in (text.rpartition("=") for text in given)}


@click.command("import")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...", type=click.Path(readable=False, path_type=Path))
@click.option("--suite", metavar="NAME", callback=label, help="The suite. By default from each file, or its path.")
@click.option(
    "--revision", metavar="LABEL", callback=label, help="What was tested. By default from each file, or its path."
)
@branch_and_environment_options
@click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="HEADING=ROLE",
    callback=_roles,
    help="What a column of a CSV holds: metric, param, ignore, revision, time, name, value, unit, better, suite, "
    "branch, environment, status or run. Repeatable.",
)
@click.option("--repeats", is_flag=True, help="Rows of a CSV that come again are repeated runs.")
@click.option("--replace", is_flag=True, help="Correct stored values with those in the files.")
def command(paths: tuple[Path, ...], **options: Any) -> None:
    """Import results made elsewhere, and look for changes.

    Takes files and folders: the JSON of pytest-benchmark, Google Benchmark, hyperfine and Ray's release tests,
    go test -bench output, k6's summary, Locust's _stats.csv, Bencher Metric Format, Tekton and Argo runs, and CSV.
    Importing twice changes nothing, and no import deletes.
    """
    from perf_assets.benchmarks.branches import ci_branch
    from perf_assets.cli.runs import run_job

    config = {"paths": [str(path.absolute()) for path in paths], "ci_branch": ci_branch(), **options}
    result = run_job("import_results", {"imported_results": config})
    if not all(check.passed for check in result.get_asset_check_evaluations() if check.check_name == "files_readable"):
        raise BadInputError("The files named above could not be imported. The rest went in.")
