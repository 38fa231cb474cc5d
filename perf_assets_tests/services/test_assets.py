"""The assets, with the config that the Launchpad gives."""

import dagster as dg
import pytest

from perf_assets.definitions import defs
from perf_assets.errors import NotConfiguredError

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("job", "field"), [("bench_http", "url"), ("ab", "suite")])
def test_launched_alone_with_nothing_to_measure_it_names_the_field(job, field):
    with pytest.raises((NotConfiguredError, dg.Failure), match=rf"\({field} in the Launchpad\)"):
        defs.resolve_job_def(job).execute_in_process()


def test_among_other_assets_they_are_skipped(store):
    chosen = [dg.AssetKey("http"), dg.AssetKey("ab_comparisons")]
    result = defs.resolve_implicit_global_asset_job_def().execute_in_process(asset_selection=chosen)
    assert result.success
    assert result.get_asset_materialization_events() == []
    assert store.query("FROM benchmark_runs") == []
