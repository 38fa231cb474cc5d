"""The asset of a suite."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

import dagster as dg

from perf_assets.benchmarks.recorder import PROBLEMS_SHOWN, Recorder
from perf_assets.benchmarks.suite import Suite
from perf_assets.defs.benchmarks.config import config_schema
from perf_assets.defs.benchmarks.suite import described_run, measuring
from perf_assets.errors import NotConfiguredError
from perf_assets.store.files import write_atomically
from perf_assets.text import file_stem

log = logging.getLogger(__name__)

CHARTS_SHOWN = 3
SUCCEEDED = "run_succeeded"


def suite_asset(suite: Suite[Any]) -> dg.AssetsDefinition:
    @dg.asset(
        name=suite.asset,
        description=f"{suite.description}\n\nEach materialisation adds a run.",
        group_name=suite.group,
        kinds=set(suite.kinds),
        config_schema=config_schema(suite.options),
        required_resource_keys={"store", *suite.options.resources()},
        check_specs=[
            dg.AssetCheckSpec(name, asset=suite.asset, description=text)
            for name, text in _declared_checks(suite).items()
        ],
        output_required=False,
    )
    def asset(context: dg.AssetExecutionContext) -> Iterator[Any]:
        try:
            yield from _run(context, suite)
        except NotConfiguredError as error:
            # "Materialize all" includes suites for systems that the user may not have.
            if len(context.job_def.nodes) == 1:
                raise
            log.warning("Skipped %s. %s", suite.name, error)
            yield from _checks(suite, None)

    return asset


def _run(context: dg.AssetExecutionContext, suite: Suite[Any]) -> Iterator[Any]:
    systems = {name: getattr(context.resources, name) for name in suite.options.resources()}
    options = suite.options.of(context.op_execution_context.op_config | systems)
    recorder = None
    try:
        with measuring(context, context.resources.store, options, options.series_parameters) as recorder:
            suite.measure(options, recorder)
    except BaseException:
        if recorder and recorder.published:
            # The run was added to the tables, and the asset's page shows only materialisations.
            yield dg.AssetMaterialization(suite.asset, metadata=_result(suite, recorder).metadata)
            yield from _checks(suite, recorder)
        raise
    yield _result(suite, recorder)
    yield from _checks(suite, recorder)


def _result(suite: Suite[Any], recorder: Recorder) -> dg.MaterializeResult[None]:
    return described_run(recorder, charts=_save_charts(suite, recorder)[:CHARTS_SHOWN], key_metrics=suite.key_metrics)


def _declared_checks(suite: Suite[Any]) -> dict[str, str]:
    return {SUCCEEDED: "The newest run neither failed nor was stopped.", **suite.checks}


def _checks(suite: Suite[Any], recorder: Recorder | None) -> Iterator[dg.AssetCheckResult]:
    problems: dict[str, Sequence[str]] = {}
    if recorder:
        run = recorder.run
        problems = recorder.problems | {SUCCEEDED: [] if run.status == "succeeded" else [run.error or run.status]}
    for name in _declared_checks(suite):
        if (found := problems.get(name)) is None:
            warn = dg.AssetCheckSeverity.WARN
            yield dg.AssetCheckResult(check_name=name, passed=False, severity=warn, description="Not measured.")
        else:
            metadata: dict[str, Any] = {"problems": len(found), "first": list(found[:PROBLEMS_SHOWN])}
            yield dg.AssetCheckResult(check_name=name, passed=not found, metadata=metadata)


def _save_charts(suite: Suite[Any], recorder: Recorder) -> list[str]:
    """Writes the run's charts as files, and returns them as SVG."""
    from perf_assets.charts import to_svg

    try:
        drawn = {name: to_svg(chart) for name, chart in suite.charts(recorder).items() if chart is not None}
    except Exception as error:
        # The run is stored, and its own outcome must not be replaced by a chart's.
        log.warning("The charts could not be drawn: %s", error)
        return []
    folder = recorder.store.layout.charts / suite.name / recorder.run.run_id
    for name, svg in drawn.items():
        write_atomically(folder / f"{file_stem(name)}.svg", svg)
    if drawn:
        log.info("The charts are in %s", folder)
    return list(drawn.values())
