"""The gate and the changes as of now, read from a store without writing to it."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from perf_assets.history.policy import Policy, read_policy
from perf_assets.history.tables import METRIC_CHANGES
from perf_assets.store import Provenance, Store

if TYPE_CHECKING:
    from perf_assets.history.gate import Gate
    from perf_assets.history.state import History

CODE_VERSION = "2"
INPUTS = ("benchmark_runs", "benchmark_metrics", "accepted_shifts", "metric_directions", "metric_renames")


def changes_provenance(store: Store, policy: Policy, dagster_run_id: str | None = None) -> Provenance:
    """What `metric_changes` would be made from now."""
    inputs = store.table_versions(INPUTS)
    return Provenance(METRIC_CHANGES.name, "", dagster_run_id, asdict(policy), inputs, CODE_VERSION)


def current_changes(store: Store, policy: Policy, history: "History | None" = None) -> list[dict[str, Any]]:
    """The stored rows of `metric_changes` if they are current; else they are found afresh, in `history` if given."""
    if store.is_current(changes_provenance(store, policy)):
        return store.query("SELECT * EXCLUDE publication_id FROM metric_changes ORDER BY ordinal")
    # Imported here, because listing stored changes takes less time than importing scipy.
    from perf_assets.history.changes import detect_changes
    from perf_assets.history.state import History

    if history is None:
        with store.connect() as connection:
            history = History.load(connection, policy=policy)
    return detect_changes(history)


def review(
    store: Store,
    revision: str | None = None,
    base: str | None = None,
    suites: Sequence[str] = (),
    policy: Policy | None = None,
) -> "Gate":
    """What `check` prints."""
    from perf_assets.history.gate import judge
    from perf_assets.history.state import History

    policy = policy or read_policy()
    with store.connect() as connection:
        history = History.load(connection, suites, policy)
    gate = judge(history, revision, base)
    return gate if base else gate.with_changes(current_changes(store, policy, history))
