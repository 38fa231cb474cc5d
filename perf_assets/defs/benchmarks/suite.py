"""What every suite's asset has in common."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal

import dagster as dg
from pydantic import Field

from perf_assets.benchmarks.recorder import Recorder, recording
from perf_assets.defs.store import StoreResource, provenance


class SuiteConfig(dg.Config):
    profile: Literal["quick", "full"] = Field(default="quick", description="quick fits two cores; full is full size.")
    revision: str | None = Field(default=None, description="A label for what is tested. By default its version.")


@contextmanager
def measuring(
    context: dg.AssetExecutionContext,
    store: StoreResource,
    config: SuiteConfig,
    parameters: Mapping[str, Any],
    inputs: Mapping[str, str] | None = None,
) -> Iterator[Recorder]:
    """Records the block as one run of the suite that the asset is named for, with nothing running beside it."""
    suite = context.asset_key.to_user_string().replace("_", "-")
    source = provenance(context, inputs=inputs)
    with store.alone(), recording(store.open(), source, suite, config.revision, parameters) as recorder:
        yield recorder
