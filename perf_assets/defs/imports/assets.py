import logging
import os
from collections.abc import Iterator
from pathlib import Path
from unicodedata import normalize

import dagster as dg
from pydantic import Field

from perf_assets.defs.describe import PREVIEW_ROWS
from perf_assets.defs.store import StoreResource, provenance
from perf_assets.defs.tables import report_tables, table_spec
from perf_assets.errors import BadInputError
from perf_assets.history.importers.tables import IMPORTED_RUNS
from perf_assets.text import counted, markdown_table

log = logging.getLogger(__name__)

GROUP = "history"
QUOTED = 'Put it in quotes, as in "2.50", or YAML makes a number of it.'
# The most runs whose ids an import prints.
NAMED_RUNS = 3


def tidy(name: str | None) -> str | None:
    """As the command line reads a name: without spaces around it, and in one Unicode form."""
    return normalize("NFC", name.strip()) if name and name.strip() else None


class ImportConfig(dg.Config):
    paths: list[str] = Field(default=[], description="Files or folders. By default `results` in the data folder.")
    suite: str | None = Field(default=None, description="The suite. By default from each file, or its path.")
    revision: str | None = Field(default=None, description=f"What was tested. By default from each file. {QUOTED}")
    branch: str | None = Field(default=None, description=f"The branch. By default from each file. {QUOTED}")
    environment: str | None = Field(default=None, description="A name for the machine. One name has one history.")
    columns: dict[str, str] = Field(
        default={}, description="What columns of a CSV hold, by heading, as in {threads: param, release: metric}."
    )
    repeats: bool = Field(default=False, description="Rows of a CSV that come again are repeated runs.")
    replace: bool = Field(default=False, description="Correct stored values with those in the files.")
    ci_branch: str | None = Field(default=None, description="Set by the command: the branch that its CI job builds.")


@dg.asset(
    group_name=GROUP,
    kinds={"json", "csv"},
    check_specs=[dg.AssetCheckSpec("files_readable", asset="imported_results", description="No file was set aside.")],
)
def imported_results(
    context: dg.AssetExecutionContext, config: ImportConfig, store: StoreResource
) -> Iterator[dg.MaterializeResult[None]]:
    """Results of benchmark harnesses, load testers and pipeline engines, or in CSV. Each counts once."""
    from perf_assets.history.importers.gather import Request
    from perf_assets.history.importers.publish import import_results

    folder = store.open()
    if not (paths := [Path(os.path.abspath(Path(path).expanduser())) for path in config.paths]):  # noqa: PTH100
        paths = [folder.layout.results]
        paths[0].mkdir(parents=True, exist_ok=True)
    request = Request(
        paths,
        suite=tidy(config.suite),
        revision=tidy(config.revision),
        branch=tidy(config.branch),
        environment=tidy(config.environment),
        columns=config.columns,
        repeats=config.repeats,
        replace=config.replace,
        ci_branch=config.ci_branch,
        unattended=config == ImportConfig(),
    )
    imported = import_results(folder, provenance(context, settings=config.model_dump(exclude={"paths"})), request)
    report_tables(context, folder, imported.tables)
    for problem in imported.problems:
        log.warning("%s", problem)
    if config.paths and not imported.outcomes.total():
        none = f"There are no results in {', '.join(config.paths)}. `perf-assets import --help` lists the formats."
        raise BadInputError(
            f"{counted(len(imported.problems), 'file')} could not be imported." if imported.problems else none
        )
    log.info("%s", imported.summary)
    runs = [result.run for result in (*imported.added, *imported.changed)]
    for run in runs if len(runs) <= NAMED_RUNS else ():
        log.info("%s: %s at %s%s", run.run_id, run.suite, run.revision, f" on {run.branch}" if run.branch else "")
    columns = ["run_id", "suite", "revision", "branch", "status", "source"]
    preview = markdown_table(columns, ([getattr(run, name) for name in columns] for run in runs[::-1][:PREVIEW_ROWS]))
    caption = f"Last {PREVIEW_ROWS} of {len(runs):,} runs.\n\n" if len(runs) > PREVIEW_ROWS else ""
    problems = {"problems": dg.MetadataValue.json(imported.problems)}
    yield dg.MaterializeResult(
        metadata={"summary": imported.summary, "runs": len(runs), "preview": dg.MetadataValue.md(caption + preview)},
        check_results=[dg.AssetCheckResult(passed=not imported.problems, metadata=problems)],
    )


imported_runs = table_spec(IMPORTED_RUNS, [imported_results.key], GROUP)
