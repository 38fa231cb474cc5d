"""Which unfinished runs are taken for dead."""

import json
import socket

import dagster as dg
import pytest

from perf_assets.defs.orphans import CODE_SERVER_TAG, PROCESS_TAG, fail_orphaned_runs, process_tag

DEAD_PROCESS = {PROCESS_TAG: f"{socket.gethostname()} {2**30} 1.0"}
DEAD_SERVER = {CODE_SERVER_TAG: json.dumps({"socket": "/no/such/socket"})}


@pytest.fixture
def instance():
    with dg.DagsterInstance.ephemeral() as instance:
        yield instance


def add(instance, status, tags, parent=None):
    run = dg.DagsterRun("job", status=dg.DagsterRunStatus(status), tags=tags, root_run_id=parent, parent_run_id=parent)
    return instance.add_run(run).run_id


@pytest.mark.parametrize(
    ("status", "tags", "failed"),
    [
        ("STARTED", DEAD_PROCESS, 1),
        ("STARTING", DEAD_SERVER, 1),
        ("STARTING", DEAD_SERVER | process_tag(), 0),
        pytest.param("STARTED", DEAD_SERVER, 0, id="another project's"),
    ],
)
def test_a_run_is_failed_only_if_it_is_known_to_be_dead(instance, status, tags, failed):
    add(instance, status, tags)
    assert fail_orphaned_runs(instance) == failed


def test_a_run_that_is_executed_again_is_not_judged_by_its_parents_process(instance):
    inherited = DEAD_PROCESS | DEAD_SERVER
    again = add(instance, "STARTING", inherited, parent=add(instance, "FAILURE", inherited))
    assert fail_orphaned_runs(instance) == 0
    instance.add_run_tags(again, {PROCESS_TAG: f"{socket.gethostname()} {2**30 + 1} 2.0"})
    assert fail_orphaned_runs(instance) == 1
