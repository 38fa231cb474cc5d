"""The assets, with the config that the Launchpad gives."""

import dagster as dg
import pytest

from perf_assets.definitions import defs
from perf_assets.errors import BadInputError, NotConfiguredError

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


@pytest.mark.parametrize(
    ("job", "section", "name", "config"),
    [
        ("bench_http", "ops", "http", {"headers": ["Authorization: Bearer hunter2"]}),
        ("bench_http", "ops", "http", {"url": "http://me:hunter2@127.0.0.1:1"}),
        ("ab", "ops", "ab_comparisons", {"suite": "http", "both": "http://127.0.0.1:1?token=hunter2"}),
        ("ab", "ops", "ab_comparisons", {"suite": "kfp-api", "b": "http://127.0.0.1:1/p.yaml?X-Amz-Signature=hunter2"}),
        ("bench_serve", "ops", "serve", {"app": "shop:app", "path": "/?api_key=hunter2"}),
        ("bench_serve", "resources", "ray", {"address": "http://me:hunter2@127.0.0.1:1"}),
        ("bench_pipelines", "ops", "pipelines", {"prometheus": {"api": "me:hunter2@127.0.0.1:1"}}),
        ("bench_kfp_api", "resources", "kfp", {"endpoint": "me:hunter2@127.0.0.1:1"}),
    ],
)
def test_a_written_secret_is_refused_before_a_run_is_stored(job, section, name, config, monkeypatch):
    monkeypatch.setenv("KFP_PIPELINE_URL", "")
    with dg.DagsterInstance.ephemeral() as instance:
        with pytest.raises(BadInputError) as refusal:
            defs.resolve_job_def(job).execute_in_process({section: {name: {"config": config}}}, instance)
        assert "hunter2" not in str(refusal.value)
        assert instance.get_runs() == []
